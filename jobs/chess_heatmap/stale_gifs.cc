#include "chess_heatmap/stale_gifs.h"

#include <fstream>

namespace chess {
namespace {

namespace fs = std::filesystem;

// animation.py writes the comment straight after the palette.
bool WasDrawnAs(const fs::path& file, const std::string& gif) {
  std::string head(2048, '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  return head.starts_with("GIF89a") &&
         head.find("chess-heatmap " + gif + '\0') != std::string::npos;
}

}  // namespace

void RemoveStaleGifs(const fs::path& out, const std::set<std::string>& current) {
  if (!fs::is_directory(out / "gifs")) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(out / "gifs")) {
    std::string name = entry.path().filename();
    if (entry.is_symlink() || !entry.is_regular_file() || current.contains("gifs/" + name))
      continue;
    // What a killed worker left of NAME is in .NAME.part.
    if (name.starts_with('.') && name.ends_with(".part"))
      name = entry.path().stem().string().substr(1);
    if (WasDrawnAs(entry.path(), "gifs/" + name)) fs::remove(entry.path());
  }
}

}  // namespace chess
