#include "headrace/internal/flow.h"

#include <algorithm>
#include <utility>

#include "columns/combiner.h"
#include "format/value_type.h"
#include "headrace/internal/panes.h"
#include "headrace/pipeline.h"
#include "operators/factories.h"
#include "operators/state_evolution.h"

namespace headrace {

Pipeline::Pipeline(std::string name) : plan_(std::make_unique<internal::Plan>()) {
  plan_->name = std::move(name);
}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

void Pipeline::OnCompletion(std::function<void()> function) {
  plan_->on_completion = std::move(function);
}

namespace internal {

Node& Flow::node() const { return plan_->nodes[node_]; }

void Flow::SetName(const std::string& name) const {
  plan_->nodes[node().named_part.value_or(node_)].name = name;
}

void Flow::SetWorkers(size_t workers) const {
  std::optional<PythonStage>& python = node().python;
  plan_->Require(python.has_value(), "SetLocalParallelism must follow a Python stage");
  if (python) python->workers = workers;
}

void Flow::AddMigration(StateMigration migration) const {
  Node& stage = plan_->nodes[node().named_part.value_or(node_)];
  Require(stage.evolve && stage.state_type.find(migration.to) != std::string::npos,
          "MigrateState must follow a stage that keeps what its function returns, which is " +
              migration.to);
  Require(migration.from != migration.to,
          "MigrateState could not tell old state from new, since both are " + migration.to +
              ": give a field another name in kFieldNames");
  stage.migrations.push_back(std::move(migration));
}

Flow Flow::MadeOf(std::initializer_list<Flow> parts) const {
  for (const Flow& part : parts) node().parts.push_back(part.node_);
  return *this;
}

Flow Flow::ReplayedFrom(const Flow& part) const {
  node().revive = [back = node_ - part.node_](const std::string& /*origin*/, BatchPtr letters) {
    return Revived{back, std::move(letters)};
  };
  return *this;
}

Flow Flow::NamedAt(const Flow& part) const {
  node().named_part = part.node_;
  return *this;
}

Flow Flow::Unstamped() const {
  node().stamped = false;
  return *this;
}

void Flow::Require(bool condition, const std::string& problem) const {
  plan_->Require(condition, problem);
}

void Flow::CheckJoin(Duration before, Duration after) const {
  constexpr Duration kLongest = std::chrono::years(1000);
  const auto fits = [&](Duration reach) { return -kLongest <= reach && reach <= kLongest; };
  RequireTimestamps("a join by time");
  Require(fits(before) && fits(after) && before + after >= Duration::zero(),
          "a join's interval cannot end before it starts, nor reach further than 1000 years");
}

void Flow::RequireTimestamps(const std::string& user) const {
  plan_->Require(node().stamped,
                 user + " needs timestamps: add WithTimestamps or WithIngestionTimestamps");
}

Edge Flow::EdgeBy(Routing routing, KeysOf keys) const {
  return {node_, port_, routing, type_, std::move(keys)};
}

Flow Flow::Then(Node next, const ValueType& type) const {
  if (next.inputs.empty()) next.inputs = {EdgeBy(Routing::kForward)};
  return {*plan_, plan_->Add(std::move(next)), type};
}

Flow Flow::DeadLetters() const {
  const ValueType& text = TypeOf<std::string>();
  Node letters{.kind = "dead-letters", .make = TransformFactory()};
  for (const NodeId part : node().parts)
    letters.inputs.push_back({part, Port::kDeadLetters, Routing::kForward, &text});
  letters.inputs.push_back({node_, Port::kDeadLetters, Routing::kForward, &text});
  return Then(std::move(letters), text);
}

Flow Flow::DeadLettersDirectly() const {
  return node().parts.empty() ? Flow(*plan_, node_, TypeOf<std::string>(), Port::kDeadLetters)
                              : DeadLetters();
}

Flow Flow::Stamp(const char* kind, OperatorFactory make) const {
  const Flow stamped = Then({.kind = kind, .make = std::move(make)}, *type_);
  stamped.node().stamped = stamped.node().restamps = true;
  stamped.node().max_ahead.reset();
  return stamped;
}

Flow Flow::WithIngestionTimestamps() const {
  return Stamp("ingestion-time", IngestionTimestamps());
}

Flow Flow::WithTimestamps(TimesOf times_of, const EventTime& policy) const {
  plan_->Require(policy.idle_timeout || !policy.advance_when_idle,
                 "advance_when_idle needs an idle_timeout");
  plan_->Require(policy.allowed_lag >= Duration::zero(), "allowed_lag cannot be negative");
  plan_->watches_idleness |= policy.idle_timeout.has_value();
  const Flow stamped = Stamp("event-time", EventTimestamps(std::move(times_of), policy));
  stamped.node().saved_time = Node::SavedTime::kOfSplit;
  stamped.node().max_ahead = policy.max_ahead;
  return stamped;
}

Flow Flow::Transform(const char* kind, const ValueType& type, Transformer transform) const {
  return Then({.kind = kind, .make = TransformFactory(std::move(transform))}, type);
}

Flow Flow::Keyed(KeyedStage stage) const {
  Node next{.kind = stage.kind,
            .inputs = {EdgeBy(stage.keys ? Routing::kByKey : Routing::kGlobal, stage.keys)},
            .has_table = true,
            .writer = stage.writer,
            .saved_time = Node::SavedTime::kWatermark};
  if (!std::holds_alternative<std::monostate>(stage.time)) next.windows = kEveryMoment;
  std::optional<Duration> shortest;
  // Saved windows must agree on these with the stage that restores them.
  std::string in_windows;
  if (const auto* fixed = std::get_if<Grid>(&stage.time)) {
    next.windows = *fixed;
    in_windows = fixed->calendar != nullptr
                     ? " in " + fixed->calendar->name()
                     : " in windows of " + Describe(fixed->size) + " ms every " +
                           Describe(fixed->slide) + " ms from " + Describe(fixed->origin);
    shortest = std::min(fixed->size, fixed->slide);
  } else if (const auto* sessions = std::get_if<SessionWindows>(&stage.time)) {
    in_windows = " in sessions";
    shortest = sessions->gap;
  }
  const std::string keys_to = stage.key_type->name + " to ";
  next.state_type = keys_to + stage.state_name + in_windows;
  if (stage.defaults) {
    next.evolve = EvolutionOf(keys_to, stage.state_name, in_windows, stage.parts, stage.defaults);
  }
  if (shortest) {
    RequireTimestamps("a window");
    plan_->Require(shortest > Duration::zero(),
                   "a window's size, slide and gap must be at least 1 ms");
  }
  if (stage.fold.totals) {
    next.inputs[0].combining = {
        stage.fold, next.windows,
        &Totals::TypeFor(Keys::TypeFor(*stage.key_type), *stage.fold.total_type)};
  }
  const ValueType& type = *stage.result_type;
  next.make = KeyedFactory(std::move(stage));
  return Then(std::move(next), type);
}

Flow Flow::Sort(std::function<std::unique_ptr<Sorter>()> sorter) const {
  plan_->Require(node().bounded, "Sort needs a bounded stream");
  return Then({.kind = "sort",
               .inputs = {EdgeBy(Routing::kGlobal)},
               .make = SortFactory(std::move(sorter)),
               .state_type = type_->name},
              *type_)
      .Unstamped();
}

Flow Flow::Union(const Flow& other) const {
  plan_->Require(plan_ == other.plan_, "streams of two pipelines cannot be combined");
  if (plan_ != other.plan_) return *this;
  return Then({.kind = "merge",
               .inputs = {EdgeBy(Routing::kForward), other.EdgeBy(Routing::kForward)},
               .make = TransformFactory()},
              *type_);
}

Flow Flow::Merge(const Flow& other) const {
  plan_->Require(node().stamped == other.node().stamped,
                 "merged or joined streams must both have timestamps, or neither");
  return Union(other);
}

Flow Flow::After(const Flow& table) const {
  plan_->Require(table.node().bounded, "the table of a HashJoin must be bounded");
  if (plan_ == table.plan_) plan_->Order(table.node_, node_);
  const Flow both = Union(table);
  both.node().stamped = node().stamped;
  return both;
}

Flow Flow::Spread(Routing routing) const {
  return Then({.kind = routing == Routing::kRebalance ? "rebalance" : "distribute",
               .inputs = {EdgeBy(routing)},
               .make = TransformFactory()},
              *type_);
}

Flow Flow::WriteTo(const AnySink& sink, const ValueType& published) const {
  return Then({.kind = sink.kind,
               .inputs = {EdgeBy(sink.routing)},
               .make = sink.make,
               .target = sink.target.empty() ? sink.kind : sink.target,
               .is_sink = true,
               .published = &published,
               .topic = sink.topic},
              *type_);
}

}  // namespace internal
}  // namespace headrace
