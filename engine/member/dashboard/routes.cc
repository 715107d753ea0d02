#include "member/dashboard/routes.h"

#include <algorithm>

#include "fmt/format.h"
#include "format/names.h"
#include "format/scalar_text.h"
#include "member/api/json.h"
#include "member/dashboard/metrics.h"
#include "member/data/dead_letters.h"
#include "member/data/log_records.h"
#include "member/jobs/letter_taker.h"
#include "member/jobs/save_snapshot.h"
#include "platform/text.h"
#include "protocol/conversions.h"

namespace headrace::internal {
namespace {

using Body = absl::StatusOr<std::string>;

constexpr size_t kNewestItems = 500;
constexpr size_t kLongestValue = 4096;

absl::StatusOr<uint32_t> NumberIn(const Asking& asking, const std::string& key, uint32_t usual,
                                  uint32_t most) {
  const std::string text = asking.Parameter(key);
  const std::optional<uint32_t> number = text.empty() ? usual : ParseNumber<uint32_t>(text);
  if (number && *number > 0 && *number <= most) return *number;
  return absl::InvalidArgumentError(fmt::format("{} must be a number from 1 to {}", key, most));
}

absl::StatusOr<std::string> TopicLog(const std::string& name) {
  absl::StatusOr<std::string> log = LogName("topic", name);
  return log.ok() ? log : absl::NotFoundError(log.status().message());
}

template <typename Message>
Body JsonOf(const absl::StatusOr<Message>& message) {
  RETURN_IF_ERROR(message.status());
  return ToJson(*message);
}

Body Cluster(Front& front, const Asking& asking) {
  ASSIGN_OR_RETURN(std::string object, JsonOf(front.Describe()));
  return object.insert(object.size() - 1, fmt::format(R"(,"may_act":{})", asking.may_act));
}

Body LogLines(Front& front, const Asking& asking) {
  ASSIGN_OR_RETURN(const JobRecord job, front.resources.catalog.Find(asking.name));
  ASSIGN_OR_RETURN(const auto newest,
                   NewestItems(*front.resources.store, OutputLog(job.id), kNewestItems));
  std::vector<std::string> lines;
  for (const PlacedItems& placed : newest) {
    for (const auto& line : placed.items.values())
      lines.push_back(QuoteJson(Shorten(line, kLongestValue)));
  }
  return fmt::format(R"({{"lines":[{}]}})", fmt::join(lines, ","));
}

Body TopicItems(Front& front, const Asking& asking) {
  ASSIGN_OR_RETURN(const std::string log, TopicLog(asking.name));
  ASSIGN_OR_RETURN(const size_t longest, NumberIn(asking, "longest", kLongestValue, 65536));
  ASSIGN_OR_RETURN(const auto newest, NewestItems(*front.resources.store, log, kNewestItems));
  std::vector<std::string> objects;
  for (const auto& [items, position, first] : newest) {
    for (int i = 0; i < items.values_size(); ++i) {
      const std::string& whole = items.values(i);
      const std::string value =
          whole.size() > longest
              ? fmt::format(R"({},"bytes":{})", QuoteJson(Shorten(whole, longest)), whole.size())
              : ValueToJson(items, i);
      objects.push_back(fmt::format(R"({{"job":{},"time":{},"value":{},"id":"{}.{}"}})",
                                    QuoteJson(items.job()), items.times(i), value, position,
                                    first + i));
    }
  }
  return fmt::format(R"({{"items":[{}]}})", fmt::join(objects, ","));
}

Body WholeItem(Front& front, const Asking& asking) {
  ASSIGN_OR_RETURN(const std::string log, TopicLog(asking.name));
  const std::string id = asking.Parameter("id");
  const auto position = ParseNumber<uint64_t>(id.substr(0, id.find('.')));
  const auto index = ParseNumber<uint32_t>(id.substr(id.find('.') + 1));
  if (!position || !index) return absl::InvalidArgumentError("id must be that of an item");
  ASSIGN_OR_RETURN(const v1::Items items, ItemsAt(*front.resources.store, log, *position));
  if (std::cmp_greater_equal(*index, items.values_size()))
    return absl::NotFoundError("the topic no longer has that item");
  return fmt::format(R"({{"value":{}}})", ValueToJson(items, static_cast<int>(*index)));
}

Body History(Front& front, const Asking& asking) {
  ASSIGN_OR_RETURN(const JobRecord job, front.resources.catalog.Find(asking.name));
  const auto or_null = [](const auto& number) { return number ? fmt::to_string(*number) : "null"; };
  std::vector<std::string> points;
  for (const HistoryPoint& point : front.meter.HistoryOf(job.id)) {
    points.push_back(fmt::format(
        R"({{"time":{},"read":{:.6g},"written":{:.6g},"dead_letters":{:.6g},"backlog":{},)"
        R"("oldest_seconds":{},"latency_seconds":{}}})",
        ToMilliseconds(point.time), point.read, point.written, point.dead_letters,
        or_null(point.backlog), or_null(point.oldest_seconds), or_null(point.latency_seconds)));
  }
  return fmt::format(R"({{"points":[{}]}})", fmt::join(points, ","));
}

v1::DeadLettersRequest LettersIn(const Asking& asking) {
  v1::DeadLettersRequest request;
  request.set_job(ValidUtf8(asking.name));
  v1::DeadLetterChoice& choice = *request.mutable_choice();
  choice.set_stage(ValidUtf8(asking.Parameter("stage")));
  choice.set_exception(ValidUtf8(asking.Parameter("exception")));
  for (const auto& [key, value] : asking.parameters) {
    if (key == "id") choice.add_ids(ValidUtf8(value));
  }
  return request;
}

Body DeadLetters(Front& front, const Asking& asking) {
  v1::DeadLettersRequest request = LettersIn(asking);
  ASSIGN_OR_RETURN(const uint32_t limit, NumberIn(asking, "limit", 100, 1000));
  request.set_limit(limit);
  ASSIGN_OR_RETURN(const JobRecord job, front.resources.catalog.Find(asking.name));
  v1::DeadLetters all;
  RETURN_IF_ERROR(ListDeadLetters(*front.resources.store, job, request, [&](const auto& some) {
    all.MergeFrom(some);
    return true;
  }));
  return ToJson(all);
}

Body TakeLetters(Front& front, bool discard, const Asking& asking) {
  // A misspelt choice would take all letters.
  for (const auto& [key, value] : asking.parameters) {
    if (key != "stage" && key != "exception" && key != "id")
      return absl::InvalidArgumentError("dead letters are chosen by stage, exception and id");
  }
  // The server has few threads, and does not notice a browser that has gone.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  LetterTaker taker(front.resources, front.supervisor, front.control, [&] {
    return asking.is_abandoned() || std::chrono::steady_clock::now() > deadline;
  });
  return JsonOf(taker.Take(LettersIn(asking), discard));
}

Body Snapshot(Front& front, const Asking& asking) {
  v1::SnapshotRequest request;
  request.set_job(ValidUtf8(asking.name));
  request.set_name(ValidUtf8(asking.Parameter("name")));
  return JsonOf(SaveSnapshot(front.resources, front.control, request));
}

Body Control(Front& front, v1::ControlRequest::Action action, const Asking& asking) {
  return JsonOf(front.control.Control(asking.name, action));
}

}  // namespace

std::vector<Route> ReadingRoutes(Front& front) {
  const auto with_front = [&](auto answer) { return std::bind_front(answer, std::ref(front)); };
  return {
      {"/api/cluster", with_front(Cluster)},
      {"/api/jobs", [&](const Asking& /*asking*/) { return ToJson(front.control.List()); }},
      {"/api/topics", [&](const Asking& /*asking*/) { return JsonOf(front.Topics()); }},
      {"/api/topics/(.+)", with_front(TopicItems)},
      {"/api/item/(.+)", with_front(WholeItem)},
      {"/api/logs/(.+)", with_front(LogLines)},
      {"/api/history/(.+)", with_front(History)},
      {"/api/dead-letters/(.+)", with_front(DeadLetters)},
      {"/metrics",
       [&](const Asking& /*asking*/) {
         return FormatMetrics(front.control.List(), front.resources.options.home);
       },
       "text/plain; version=0.0.4"},
  };
}

std::vector<Route> ActingRoutes(Front& front) {
  const auto route = [&](const std::string& action, auto answer, auto... settings) {
    return Route{"/api/jobs/([^/]+)/" + action,
                 std::bind_front(answer, std::ref(front), settings...)};
  };
  return {route("suspend", Control, v1::ControlRequest::SUSPEND),
          route("resume", Control, v1::ControlRequest::RESUME),
          route("restart", Control, v1::ControlRequest::RESTART),
          route("cancel", Control, v1::ControlRequest::CANCEL),
          route("snapshot", Snapshot),
          route("replay", TakeLetters, /*discard=*/false),
          route("discard", TakeLetters, /*discard=*/true)};
}

}  // namespace headrace::internal
