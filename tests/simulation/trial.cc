#include "simulation/trial.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "fmt/format.h"
#include "format/state_changes.h"
#include "runtime/execution.h"
#include "simulation/flaky_branch.h"
#include "simulation/plain_loop.h"
#include "simulation/version.h"

namespace headrace::simulation {
namespace {

// One execution, with the slot that it acquired.
struct Owner {
  std::unique_ptr<internal::JobStore> store;
  std::unique_ptr<internal::Execution> execution;
  size_t splits = 0;  // That it knows of.
};

class Trial {
 public:
  explicit Trial(uint64_t seed) : world_{Dice(seed)} {}

  Verdict Run() {
    world_.Note(world_.scenario.Describe() +
                (world_.clustered ? "In a cluster" : "On one machine"));
    const absl::Status status = internal::Catching([&] {
      Submit();
      world_.calm = dice_.Pick<size_t>({8, 30, 200});
      for (int64_t turns = dice_.Between(20, 400); turns > 0 && !completed(); --turns) TakeTurn();
      Finish();
      for (const Branch& branch : world_.scenario.branches) Check(branch);
      if (world_.has_flaky_branch) verdict_.replays = CheckFlakyBranch(world_);
    });
    verdict_.problem = internal::MessageOf(status);
    verdict_.story = world_.story;
    return verdict_;
  }

 private:
  bool completed() const { return owners_[0] && owners_[0]->execution->completed(); }

  void Submit() {
    owners_.clear();
    fenced_.clear();
    orders_.clear();
    pipeline_ = DrawVersion(world_);
    internal::Plan& plan = pipeline_.internal_plan();
    plan.Seal();
    if (!plan.problems.empty()) throw std::logic_error(plan.problems[0]);
    metrics_.emplace(plan.nodes.size());
    job_ = fmt::format("job{}", verdict_.upgrades);
    slots_ = dice_.Between(1, 5);
    owners_.resize(world_.clustered ? slots_ : 1);
    world_.Note(fmt::format("{} is submitted with {} slots", job_, slots_));
  }

  size_t SplitsByNow() const {
    const std::vector<size_t>& births = world_.scenario.births;
    return std::ranges::upper_bound(births, world_.revealed) - births.begin();
  }

  void Start(size_t slot) {
    const internal::Plan& plan = pipeline_.internal_plan();
    Owner owner{.store = world_.Acquire(slot), .splits = SplitsByNow()};
    internal::ExecutionOptions options{
        .job_id = job_,
        .job_name = plan.name,
        .slots = slots_,
        .own_slot = world_.clustered ? std::optional(slot) : std::nullopt,
        .runs_here = [this](size_t /*other*/) { return dice_.OneIn(3); },
        .from_snapshot = verdict_.upgrades > 0,
        .state_memory = dice_.Pick<size_t>({500, 4000, 30'000, size_t{1} << 30}),
        .clock = [this] { return world_.now; },
        .batch_items = dice_.Pick<size_t>({1, 2, 7, 1024}),
        .choose = [this](size_t ready) { return dice_.Below(ready); }};
    for (internal::NodeId node = 0; node < plan.nodes.size(); ++node) {
      if (!plan.nodes[node].inputs.empty()) continue;
      std::copy_n(world_.scenario.splits.begin(), owner.splits,
                  std::back_inserter(options.splits[node]));
    }
    owner.execution =
        std::make_unique<internal::Execution>(plan, *owner.store, *metrics_, std::move(options));
    owner.execution->Order(orders_);
    owners_[slot] = std::make_unique<Owner>(std::move(owner));
    world_.Note(fmt::format("slot {} starts with {} splits", slot, owners_[slot]->splits));
    Survive(slot, owners_[slot]->execution->Start());
  }

  // A hazard ends the execution. Any other failure is a fault of the engine's.
  void Survive(size_t slot, const absl::Status& status) {
    if (!absl::IsUnavailable(status)) {
      internal::OrThrow(status);
      return;
    }
    world_.Note(fmt::format("slot {} crashes {}", slot, internal::MessageOf(status)));
    ++verdict_.crashes;
    owners_[slot].reset();
  }

  bool AllHaveStarted() {
    for (size_t slot = 0; slot < owners_.size(); ++slot) {
      if (!world_.slots[slot].state.contains(internal::StatePrefix("", internal::Scope::kManifest)))
        return false;
    }
    return true;
  }

  // Not while a slot has yet to learn of a split, whose items might then be late.
  void Reveal(size_t events) {
    const auto unaware = [&](const auto& owner) { return owner && owner->splits < SplitsByNow(); };
    if (!AllHaveStarted() || std::ranges::any_of(owners_, unaware)) return;
    world_.closed = world_.revealed == world_.scenario.input.size();
    const size_t splits = SplitsByNow();
    for (; events > 0 && world_.revealed < world_.scenario.input.size() && SplitsByNow() == splits;
         --events) {
      ++world_.revealed;
    }
  }

  void Stop(size_t slot) {
    world_.Note(fmt::format("slot {} stops", slot));
    owners_[slot]->execution->Stop();
    Survive(slot, owners_[slot]->execution->Run());
    owners_[slot].reset();
  }

  void Upgrade() {
    if (!AllHaveStarted()) return;
    const bool gently = dice_.OneIn(2);
    for (size_t slot = 0; slot < owners_.size(); ++slot) {
      if (gently && owners_[slot]) Stop(slot);
    }
    std::vector<std::string> stages;
    for (const internal::Node& node : pipeline_.internal_plan().nodes) stages.push_back(node.name);
    world_.TakeSnapshot(job_, stages);
    ++verdict_.upgrades;
    Submit();
  }

  // An owner that has not noticed its successor goes on until it fails.
  void Haunt() {
    if (fenced_.empty()) return;
    internal::Execution& execution = *fenced_.back()->execution;
    execution.RunSteps(dice_.Below(50));
    if (!execution.CommitOnce().ok()) fenced_.pop_back();
  }

  // The slots hear of it one by one.
  void OrderReplay(size_t slot) {
    if (dice_.OneIn(2)) {
      world_.Note("a replay is ordered");
      orders_.push_back({++last_order_, {.stage = dice_.OneIn(2) ? "flaky-map" : "flaky-count"}});
    }
    if (owners_[slot]) owners_[slot]->execution->Order(orders_);
  }

  void TakeTurn() {
    world_.now += Duration(dice_.Between(0, 15));
    const size_t slot = dice_.Below(owners_.size());
    if (world_.has_flaky_branch && dice_.OneIn(8)) OrderReplay(slot);
    const size_t roll = dice_.Below(100);
    if (roll < 2) {
      Upgrade();
    } else if (roll < 25) {
      Reveal(dice_.Pick<size_t>({1, 3, 20, 60}));
    } else if (!owners_[slot]) {
      Start(slot);
    } else if (roll < 27 || (roll < 50 && owners_[slot]->splits < SplitsByNow())) {
      Stop(slot);
    } else if (roll < 30) {
      Survive(slot, absl::UnavailableError("between commits"));
    } else if (roll < 32) {
      world_.Note(fmt::format("slot {} is fenced", slot));
      fenced_.push_back(std::move(owners_[slot]));
      Start(slot);
    } else if (roll < 36) {
      Haunt();
    } else if (roll < 68) {
      owners_[slot]->execution->RunSteps(dice_.Pick<size_t>({1, 5, 30, 1000}));
    } else {
      Survive(slot, owners_[slot]->execution->CommitOnce());
    }
  }

  void Finish() {
    constexpr int kMaxRounds = 1000;
    world_.Note("the faults end");
    world_.calm = 0;
    for (int round = 0; !completed(); ++round) {
      if (round == kMaxRounds) throw std::logic_error("the job does not complete");
      world_.now += Duration(100);
      Reveal(SIZE_MAX);
      for (size_t slot = 0; slot < owners_.size(); ++slot) {
        if (owners_[slot] && owners_[slot]->splits < SplitsByNow()) Stop(slot);
        if (!owners_[slot]) Start(slot);
        owners_[slot]->execution->RunSteps();
        Survive(slot, owners_[slot]->execution->CommitOnce());
      }
    }
  }

  void Check(const Branch& branch) {
    Outcome found{world_.targets[branch.name].events};
    for (const internal::EncodedBatch& batch : world_.logs["topic/" + branch.name].batches) {
      std::ranges::copy(internal::DecodeAll<Event>(batch), std::back_inserter(found.events));
    }
    for (const internal::EncodedBatch& batch :
         world_.logs["topic/" + branch.name + "-dead"].batches) {
      found.dead_letters += batch.count;
    }
    std::ranges::sort(found.events);
    const Outcome wanted = PlainLoop(world_.scenario, branch);
    if (found.events == wanted.events && found.dead_letters == wanted.dead_letters) return;
    const auto only_in = [](const Outcome& one, const Outcome& other) {
      std::vector<Event> events;
      std::ranges::set_difference(one.events, other.events, std::back_inserter(events));
      return fmt::format("{} events{}", events.size(),
                         events.empty() ? "" : ", such as " + internal::Describe(events[0]) + ",");
    };
    throw std::logic_error(fmt::format(
        "{} lacks {} and has {} too many. It has {} dead letters for {}", branch.name,
        only_in(wanted, found), only_in(found, wanted), found.dead_letters, wanted.dead_letters));
  }

  World world_;
  Dice& dice_ = world_.dice;
  Verdict verdict_;
  Pipeline pipeline_{""};
  std::optional<internal::JobMetrics> metrics_;
  std::string job_;
  size_t slots_ = 0;
  std::vector<internal::LetterOrder> orders_;
  uint64_t last_order_ = 0;
  std::vector<std::unique_ptr<Owner>> owners_;  // Null while a slot is down.
  std::vector<std::unique_ptr<Owner>> fenced_;
};

}  // namespace

Verdict RunTrial(uint64_t seed) { return Trial(seed).Run(); }

}  // namespace headrace::simulation
