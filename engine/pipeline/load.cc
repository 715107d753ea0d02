#include "pipeline/load.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "ends/ends.h"
#include "fmt/format.h"
#include "format/env_file.h"
#include "google/protobuf/util/json_util.h"
#include "operators/factories.h"
#include "pipeline/nodes.h"
#include "pipeline/revival.h"
#include "platform/child_process.h"
#include "platform/descriptor.h"
#include "platform/machine.h"
#include "protocol/job_environment.h"

namespace headrace::internal {
namespace {

planned::Plan ReadPlan(const std::filesystem::path& folder) {
  const absl::StatusOr<std::string> json = ReadFile(folder / "plan.json");
  if (!json.ok()) throw std::runtime_error(MessageOf(json.status()));
  planned::Plan plan;
  const auto status = google::protobuf::util::JsonStringToMessage(*json, &plan);
  if (status.ok() && plan.version() <= kPlanVersion) return plan;
  throw std::runtime_error(
      fmt::format("the pipeline's plan is from a newer release of Headrace, or damaged: upgrade "
                  "the member ({})",
                  status.ok() ? fmt::format("version {}", plan.version()) : status.ToString()));
}

Flow AddLetters(const NodeBuild& build) {
  Node letters{.kind = "dead-letters", .make = TransformFactory()};
  for (const Flow& input : build.inputs) letters.inputs.push_back(input.EdgeBy(Routing::kForward));
  return build.inputs.at(0).Then(std::move(letters), build.layout->type());
}

EndBuild EndOf(const NodeBuild& build, std::shared_ptr<const Layout> layout) {
  return {build.plan, std::move(layout), PythonOf(build), build.folder};
}

// libpq runs in this process, and should see the pipeline's variables as its functions do.
void SetPostgresVariables(const planned::Python& python) {
  if (!EnvironmentVariable(kDescribeVariable).empty()) return;
  std::map<std::string, std::string> variables(python.environment().begin(),
                                               python.environment().end());
  if (!python.env_file().empty())
    variables.merge(ReadEnvFile(python.env_file()).value_or(std::map<std::string, std::string>()));
  for (const auto& [name, value] : variables) {
    if (name.starts_with("PG") && std::ranges::count(python.secrets(), name) == 0)
      setenv(name.c_str(), value.c_str(), 1);
  }
}

Flow AddNode(const NodeBuild& build) {
  const planned::Node& node = build.node;
  switch (node.operation_case()) {
    case planned::Node::kRead:
      return ReadEnd(EndOf(build, build.layout), node.read());
    case planned::Node::kWrite:
      return WriteEnd(EndOf(build, build.input), node.write(), build.inputs.at(0));
    case planned::Node::kTableLookUp:
      return LookUpInTable(EndOf(build, build.layout), node.table_look_up(), build.inputs.at(0),
                           build.input);
    case planned::Node::kParse:
      return ParseItems(build.inputs.at(0), node.parse(), build.layout);
    case planned::Node::kSelect:
      return AddSelect(build);
    case planned::Node::kRank:
      return AddRank(build);
    case planned::Node::kStamp:
      return AddStamp(build);
    case planned::Node::kCheck:
      return AddCheck(build);
    case planned::Node::kFold:
      return AddFold(build);
    case planned::Node::kDistinct:
      return AddDistinct(build);
    case planned::Node::kJoin:
      return AddJoin(build);
    case planned::Node::kCall:
      return node.call().state() == planned::Call::NONE ? AddCall(build) : AddKeyedCall(build);
    case planned::Node::kFused:
      return AddFused(build);
    case planned::Node::kMerge:
      return node.merge().table_first() ? build.inputs.at(0).After(build.inputs.at(1))
                                        : build.inputs.at(0).Merge(build.inputs.at(1));
    case planned::Node::kSpread:
      return build.inputs.at(0).Spread(node.spread().only_in_cluster() ? Routing::kDistribute
                                                                       : Routing::kRebalance);
    case planned::Node::kSort:
      return AddSort(build);
    case planned::Node::kLetters:
      return AddLetters(build);
    case planned::Node::kLookUp:
      return AddLookUp(build);
    default:
      throw std::runtime_error("the pipeline's plan has a node that does nothing");
  }
}

void Complete(const planned::Python& python, const std::filesystem::path& folder) {
  constexpr const char* kCode =
      "import sys; sys.path[:0] = sys.argv[1:3]; from headrace_worker.pipeline import shipment; "
      "shipment.complete(sys.argv[3])";
  std::string executable = python.executable();
  if (access(executable.c_str(), X_OK) != 0) executable = EnvironmentVariable("HEADRACE_PYTHON");
  const Descriptor error = OrThrow(Descriptor::InMemory("headrace-completion"));
  Command command{.arguments = {executable.empty() ? HEADRACE_SYSTEM_PYTHON : executable, "-Pc",
                                kCode, LibexecDirectory(), LibexecDirectory() / "python", folder},
                  .environment = {python.environment().begin(), python.environment().end()},
                  .descriptors = {{3, error.number()}}};
  if (!python.env_file().empty())
    command.environment.merge(OrThrow(ReadEnvFile(python.env_file())));
  const Exit exit = OrThrow(ChildProcess::Start(command))->Wait();
  if (exit.ok()) return;
  lseek(error.number(), 0, SEEK_SET);
  throw std::runtime_error(fmt::format("{}\nThe job's output is whole, but its on_completion {}.",
                                       OrThrow(error.ReadToEnd()), exit.Describe()));
}

}  // namespace

Pipeline LoadPipeline(const std::filesystem::path& folder) {
  const planned::Plan message = ReadPlan(folder);
  Pipeline pipeline(message.name());
  Plan& plan = pipeline.internal_plan();
  std::vector<std::shared_ptr<const Layout>> layouts;
  SetPostgresVariables(message.python());
  for (const planned::Node& node : message.nodes()) {
    NodeBuild build{message, folder, plan, node, std::make_shared<const Layout>(node.layout())};
    for (const planned::Input& input : node.inputs()) {
      std::shared_ptr<const Layout> layout = layouts.at(input.node());
      if (input.port() == planned::Input::DEAD_LETTERS) layout = LayoutOf(planned::Type::TEXT);
      if (input.port() == planned::Input::LATE)
        layout = layouts.at(message.nodes(static_cast<int>(input.node())).inputs(0).node());
      build.inputs.emplace_back(plan, input.node(), layout->type(),
                                static_cast<Port>(input.port()));
      if (!build.input) build.input = layout;
    }
    AddNode(build);
    layouts.push_back(build.layout);
    if (!plan.problems.empty()) throw std::runtime_error(plan.problems[0]);
    Node& added = plan.nodes.at(layouts.size() - 1);
    added.name = node.name();
    added.name_is_default = !node.named();
    added.part_of = node.part_of();
    SetRevival(build);
    if (build.input)
      added.describe = [layout = build.input](const Column& rows, size_t row) {
        return layout->Describe(rows, row);
      };
  }
  if (message.has_completion())
    pipeline.OnCompletion([python = message.python(), folder] { Complete(python, folder); });
  return pipeline;
}

}  // namespace headrace::internal
