#include "shared/pi_job.h"

#include <cmath>
#include <stdexcept>
#include <vector>

#include "absl/strings/match.h"
#include "fmt/format.h"
#include "shared/point_text.h"

namespace jobs {
namespace {

using namespace headrace;

std::optional<std::string> CleanFileLine(const headrace::internal::Line& line) {
  constexpr uint64_t kMaxTitleRows = 100;
  return CleanPoint(line.text, line.before_items && line.number <= kMaxTitleRows);
}

std::vector<std::string> CleanItem(const std::string& item) {
  std::vector<std::string> points;
  if (std::optional<std::string> point = CleanPoint(item, false))
    points.push_back(*std::move(point));
  return points;
}

Point CheckFinite(const Point& point) {
  if (std::isfinite(point.first) && std::isfinite(point.second)) return point;
  throw std::invalid_argument("a point is two finite numbers");
}

}  // namespace

double ParseEstimate(const std::string& answer) {
  const double estimate = ParseReal(answer).value_or(NAN);
  if (std::isfinite(estimate)) return estimate;
  throw std::invalid_argument("the handler must answer with a number");
}

bool ParseVerdict(const std::string& answer) {
  if (answer.size() == 1 && (answer[0] == '0' || answer[0] == '1')) return answer[0] == '1';
  if (absl::EqualsIgnoreCase(answer, "true")) return true;
  if (absl::EqualsIgnoreCase(answer, "false")) return false;
  throw std::invalid_argument("the handler must answer with true, false, 1 or 0");
}

PiJob::PiJob(const std::string& name, const std::string& description, int argc, char** argv)
    : name_(name), arguments_(name, description) {
  std::string from = "map:points";
  arguments_.Option("--from URI", from, "The points: a map of x to y, lines x,y, or random:COUNT");
  arguments_.Option("--workers N", workers_, "Python processes (default: one for each CPU)", 1,
                    1024);
  arguments_.Option("--window SECONDS", window_seconds_, "How often to publish", 0.001, 1e9);
  arguments_.Option("--max-batch N", max_batch_, "The most points in one call of Python", 1);
  arguments_.Option("--seed N", seed_, "For random:");
  arguments_.Option("--base-dir DIR", base_dir_,
                    fmt::format("A folder with your own {}.py, which defines {}", name,
                                name == "pi3" ? "count" : "handle"));
  std::string dead_letter;
  arguments_.Option("--dead-letter URI", dead_letter, "Takes the items that fail");
  arguments_.Parse(argc, argv);
  from_ = endpoints_.Parse(from);
  endpoints_.flags().Check(from_, std::nullopt);
  if (!dead_letter.empty()) endpoints_.KeepDeadLetters(endpoints_.ParseOutput(dead_letter, from_));
  if (arguments_.Given("--base-dir")) base_dir_ = std::filesystem::absolute(base_dir_);
  endpoints_.RunBeside(Python(""));
}

bool PiJob::SourceIsText() const {
  return from_.kind != Uri::Kind::kRandom && from_.kind != Uri::Kind::kMap;
}

Stream<Point> PiJob::ReadPoints(Pipeline& pipeline) {
  if (SourceIsText()) return ReadText(pipeline).Map(ParsePoint).SetName("parse");
  if (from_.kind == Uri::Kind::kMap) {
    const Stream<Point> journal =
        endpoints_.Read(pipeline, endpoints_.Journal<double, double>(from_));
    return Forgiving(Forgiving(journal).Map(CheckFinite).SetName("check")).Distribute();
  }
  const auto draw = [seed = seed_](uint64_t n) { return RandomPoint(seed, n); };
  return endpoints_.Read(pipeline, sources::Generator(draw, {.count = from_.count})).Distribute();
}

Stream<std::string> PiJob::ReadText(Pipeline& pipeline) {
  if (!SourceIsText()) return ReadPoints(pipeline).Map(FormatPoint).SetName("format");
  if (endpoints_.HasLinesInFiles(from_))
    return endpoints_.ReadLines(pipeline, from_, /*binary=*/false, CleanFileLine).Distribute();
  return Forgiving(endpoints_.ReadLines(pipeline, from_).FlatMap(CleanItem).SetName("check"))
      .Distribute();
}

Stream<std::string> PiJob::Answers(Pipeline& pipeline) {
  return Forgiving(
      ReadText(pipeline).MapUsingPython(Python("handle")).SetLocalParallelism(workers_));
}

int PiJob::Run(Pipeline pipeline, int argc, char** argv) {
  endpoints_.dead_letters().Write();
  return RunJob(std::move(pipeline), argc, argv);
}

PythonFunction PiJob::Python(const std::string& function) const {
  return {.base_dir = base_dir_, .module = name_, .function = function, .max_batch = max_batch_};
}

Duration PiJob::window() const { return Duration(std::llround(window_seconds_ * 1000)); }

}  // namespace jobs
