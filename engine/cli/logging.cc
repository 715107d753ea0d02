#include "cli/logging.h"

#include <memory>
#include <string>

#include "platform/text.h"
#include "spdlog/pattern_formatter.h"
#include "spdlog/sinks/dist_sink.h"
#include "spdlog/sinks/rotating_file_sink.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "spdlog/spdlog.h"

namespace headrace::internal {
namespace {

class QuotedMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    out.append(QuoteJson({message.payload.data(), message.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<QuotedMessage>();
  }
};

void LogTo(const spdlog::sink_ptr& sink, bool json) {
  static const auto switchboard = [] {
    auto sinks = std::make_shared<spdlog::sinks::dist_sink_mt>();
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("headrace", sinks));
    spdlog::flush_on(spdlog::level::info);
    return sinks;
  }();
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<QuotedMessage>('*').set_pattern(
      json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%*})" : "%Y-%m-%dT%T.%eZ %l %v");
  sink->set_formatter(std::move(formatter));
  switchboard->set_sinks({sink});
}

}  // namespace

void LogToStderr(bool json) { LogTo(std::make_shared<spdlog::sinks::stderr_sink_mt>(), json); }

void LogToFile(const std::filesystem::path& path, bool json) {
  LogTo(std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, size_t{10} << 20, 2), json);
}

}  // namespace headrace::internal
