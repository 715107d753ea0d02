#include "shared/pi_job.h"

#include <array>
#include <cmath>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "fmt/compile.h"

namespace jobs {
namespace {

using namespace headrace;

std::string FormatAsCsv(const Point& point) {
  std::array<char, 64> text;
  return {text.data(),
          fmt::format_to(text.data(), FMT_COMPILE("{},{}"), point.first, point.second)};
}

Point ParseCsv(const std::string& line) {
  const absl::string_view text = line;
  const size_t comma = text.find(',');
  Point point;
  if (comma == std::string::npos || !absl::SimpleAtod(text.substr(0, comma), &point.first) ||
      !absl::SimpleAtod(text.substr(comma + 1), &point.second)) {
    throw std::invalid_argument("a point is two numbers with a comma between them");
  }
  return point;
}

// Spreadsheets add a heading and empty rows.
bool HasPoint(const std::string& line) {
  constexpr size_t kShort = 8;
  if (line.size() > kShort) return true;
  return line.find_first_not_of(", \t") != std::string::npos &&
         !absl::EqualsIgnoreCase(line, "x,y");
}

}  // namespace

PiJob::PiJob(const std::string& name, const std::string& description, int argc, char** argv)
    : name_(name), arguments_(name, description) {
  std::string from = "map:points";
  arguments_.Option("--from URI", from, "The points: a map of x to y, lines x,y, or random:COUNT");
  arguments_.Option("--workers N", workers_, "Python processes (default: one for each CPU)", 1,
                    1024);
  arguments_.Option("--window SECONDS", window_seconds_, "How often to publish", 0.001, 1e9);
  arguments_.Option("--max-batch N", max_batch_, "The most points in one call of Python", 1);
  arguments_.Option("--seed N", seed_, "For random:");
  arguments_.Option("--base-dir DIR", base_dir_, "A folder with your own " + name + ".py");
  arguments_.Parse(argc, argv);
  from_ = endpoints_.Parse(from);
  if (arguments_.Given("--base-dir")) base_dir_ = std::filesystem::absolute(base_dir_);
}

bool PiJob::SourceIsText() const {
  return from_.kind != Uri::Kind::kRandom && from_.kind != Uri::Kind::kMap;
}

Stream<Point> PiJob::ReadPoints(Pipeline& pipeline) const {
  if (SourceIsText()) return ReadText(pipeline).Map(ParseCsv).SetName("parse");
  const auto draw = [seed = seed_](uint64_t n) { return RandomPoint(seed, n); };
  return endpoints_
      .Read(pipeline, from_.kind == Uri::Kind::kMap
                          ? endpoints_.Journal<double, double>(from_)
                          : sources::Generator(draw, {.count = from_.count}))
      .Distribute();
}

Stream<std::string> PiJob::ReadText(Pipeline& pipeline) const {
  if (!SourceIsText()) return ReadPoints(pipeline).Map(FormatAsCsv).SetName("format");
  return endpoints_.Read(pipeline, from_).Filter(HasPoint).Distribute();
}

PythonFunction PiJob::Python(const std::string& function) const {
  return {.base_dir = base_dir_, .module = name_, .function = function, .max_batch = max_batch_};
}

Duration PiJob::window() const { return Duration(std::llround(window_seconds_ * 1000)); }

}  // namespace jobs
