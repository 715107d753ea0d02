// Showing users' bytes to people.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace headrace::internal {

// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string QuoteJson(std::string_view text);

// The text of a JSON string. Anything else stays as it is.
std::string UnquoteJson(std::string_view json);

// The text with that same replacement.
std::string ValidUtf8(std::string_view text);

// At most that many of its first bytes, and no part of a character.
std::string_view FirstBytes(std::string_view text, size_t limit);

// At most about `limit` bytes of the text, and its length if there is more.
std::string Shorten(std::string_view text, size_t limit = 300);

}  // namespace headrace::internal
