// PGN files in, a GIF of each game's control of the board out. See docs/chess.md.

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <stdexcept>

#include "chess_heatmap/game_source.h"
#include "chess_heatmap/stale_gifs.h"
#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "shared/arguments.h"

namespace {

using namespace headrace;
namespace fs = std::filesystem;

// The Python stage's result for one game: a line for each output that it has something for.
using Report = std::map<std::string, std::string>;

constexpr const char* kGalleryHead =
#include "gallery_head.inc"
    ;

struct Settings {
  std::string out;
  std::vector<std::string> inputs;
  bool no_gif = false;
  bool counts = false;
  bool difference = false;
  bool flip = false;
  uint64_t size = 256;
  uint64_t ply_ms = 600;
  uint64_t workers = 0;
};

Settings ParseSettings(int argc, char** argv) {
  Settings settings;
  jobs::Arguments arguments("chess-heatmap", "Draws who controls each square, ply by ply.");
  arguments.Required("--out DIR", settings.out, "Where the results go");
  arguments.Rest("FILE-OR-FOLDER", settings.inputs, "PGN files, or folders of them");
  arguments.Flag("--no-gif", settings.no_gif, "Check and count the games without drawing them");
  arguments.Flag("--counts", settings.counts, "Also write the counts for every ply");
  arguments.Flag("--difference", settings.difference, "Add a board of White's count less Black's");
  arguments.Flag("--flip", settings.flip, "Put Black at the bottom");
  arguments.Option("--size PIXELS", settings.size, "The side of one board", 160, 1024);
  arguments.Option("--ply-ms N", settings.ply_ms, "Milliseconds for each ply", 20, 60'000);
  arguments.Option("--workers N", settings.workers, "Default: one for each CPU", 1, 1024);
  arguments.Parse(argc, argv);
  return settings;
}

PythonFunction Heatmap(const Settings& settings) {
  const nlohmann::json options = {
      {"out", fs::absolute(settings.out)}, {"gif", !settings.no_gif}, {"counts", settings.counts},
      {"difference", settings.difference}, {"flip", settings.flip},   {"size", settings.size},
      {"ply_ms", settings.ply_ms}};
  return {.base_dir = "python",
          .module = "heatmap",
          .function = "process",
          .environment = {{"HEATMAP_OPTIONS", options.dump()}}};
}

// The summary has all of the job's games, however often it was resumed.
void Finish(const fs::path& out) {
  const fs::path summary = out / "summary.jsonl";
  uint64_t games = 0;
  uint64_t bad = 0;
  std::set<std::string> gifs;
  std::ifstream lines(summary);
  for (std::string line; std::getline(lines, line); ++games) {
    const nlohmann::json game = nlohmann::json::parse(line);
    bad += game.count("error");
    if (game.contains("gif")) gifs.insert(game.at("gif").get<std::string>());
  }
  if (!lines.eof()) throw std::runtime_error("cannot read " + summary.string());
  chess::RemoveStaleGifs(out, gifs);
  if (bad == 0) return;
  throw std::runtime_error(
      fmt::format("{} of {} games could not be read. The others are done: see {}", bad, games,
                  summary.string()));
}

}  // namespace

int main(int argc, char** argv) {
  const Settings settings = ParseSettings(argc, argv);
  const fs::path out = settings.out;
  Pipeline pipeline("ChessHeatmap");
  const Stream<Report> reports = pipeline.ReadFrom(chess::Games(settings.inputs))
                                     .MapUsingPython(Heatmap(settings))
                                     .SetLocalParallelism(settings.workers)
                                     .Map([](const Bytes& result) {
                                       return nlohmann::json::parse(result.data).get<Report>();
                                     });
  const auto lines_of = [&](const std::string& part) {
    return reports
        .FlatMap([=](const Report& report) {
          return report.contains(part) ? std::vector{report.at(part)} : std::vector<std::string>();
        })
        .SetName(part);
  };
  lines_of("summary").WriteTo(sinks::File(out / "summary.jsonl"));
  lines_of("card").WriteTo(sinks::File(out / "index.html", {.header = kGalleryHead}));
  lines_of("problem").WriteTo(sinks::Logger());
  if (settings.counts) lines_of("counts").WriteTo(sinks::File(out / "counts.jsonl"));
  pipeline.OnCompletion([=] { Finish(out); });
  return RunJob(std::move(pipeline), argc, argv);
}
