// Games are never empty, never overlap, and are found again by a reader that starts after any.

#include <cstdlib>
#include <string_view>

#include "chess_heatmap/splitter.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const auto read = [&](uint64_t offset, size_t count) {
    return std::string(std::string_view(data, size).substr(std::min(offset, size), count));
  };
  chess::Splitter splitter(read);
  for (uint64_t offset = 0; const auto game = splitter.NextGame(offset); offset = game->end) {
    if (game->begin < offset || game->end <= game->begin || game->end > size) std::abort();
    const auto again = chess::Splitter(read).NextGame(offset);
    if (!again || again->begin != game->begin || again->end != game->end) std::abort();
  }
  return 0;
}
