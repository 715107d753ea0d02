#include "platform/text.h"

#include <algorithm>

#include "fmt/format.h"
#include "nlohmann/json.hpp"

namespace headrace::internal {

std::string QuoteJson(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return '"' + std::string(text) + '"';
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string UnquoteJson(std::string_view json) {
  const nlohmann::json value = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  return value.is_string() ? value.get<std::string>() : std::string(json);
}

std::string ValidUtf8(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? std::string(text) : UnquoteJson(QuoteJson(text));
}

std::string_view FirstBytes(std::string_view text, size_t limit) {
  const auto continues = [&] { return (static_cast<unsigned char>(text[limit]) & 0xC0) == 0x80; };
  for (int back = 0; back < 3 && limit > 0 && limit < text.size() && continues(); ++back) --limit;
  return text.substr(0, limit);
}

std::string Shorten(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  return fmt::format("{}… ({} bytes)", ValidUtf8(FirstBytes(text, limit)), text.size());
}

}  // namespace headrace::internal
