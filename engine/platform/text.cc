#include "platform/text.h"

#include "fmt/format.h"
#include "nlohmann/json.hpp"

namespace headrace::internal {

std::string QuoteJson(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string ValidUtf8(std::string_view text) { return nlohmann::json::parse(QuoteJson(text)); }

std::string Shorten(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  return fmt::format("{}… ({} bytes)", ValidUtf8(text.substr(0, limit)), text.size());
}

}  // namespace headrace::internal
