// How shipped jobs name their ends: file:PATH, topic:NAME, map:NAME, kafka://HOST:PORT/TOPIC and
// random:COUNT.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace jobs {

struct Uri {
  enum class Kind : uint8_t { kFile, kTopic, kMap, kKafka, kRandom };

  static std::optional<Uri> Parse(std::string_view text) {
    constexpr std::array<std::string_view, 5> kSchemes = {"file:", "topic:", "map:", "kafka://",
                                                          "random:"};
    const auto* scheme =
        std::ranges::find_if(kSchemes, [&](auto start) { return text.starts_with(start); });
    if (scheme == kSchemes.end()) return std::nullopt;
    text.remove_prefix(scheme->size());
    Uri uri{.kind = static_cast<Kind>(scheme - kSchemes.begin())};
    if (uri.kind == Kind::kKafka) {
      const size_t slash = text.find('/');
      if (slash == 0 || slash == std::string_view::npos) return std::nullopt;
      uri.brokers = text.substr(0, slash);
      text.remove_prefix(slash + 1);
    } else if (uri.kind == Kind::kRandom) {
      const auto [end, error] = std::from_chars(text.begin(), text.end(), uri.count);
      if (error != std::errc() || end != text.end()) return std::nullopt;
    }
    if (text.empty()) return std::nullopt;
    uri.name = text;
    return uri;
  }

  Kind kind = Kind::kFile;
  std::string name;  // All after the scheme, but for Kafka only the topic.
  std::string brokers;
  uint64_t count = 0;
};

}  // namespace jobs
