#include "ends/connector_source.h"

#include <algorithm>
#include <utility>

#include "ends/connector_call.h"
#include "ends/item_parser.h"
#include "fmt/format.h"
#include "format/bookmark.h"
#include "platform/machine.h"
#include "rows/any_text.h"
#include "simdjson.h"

namespace headrace::internal {
namespace {

std::optional<uint64_t> CountIn(const ConnectorCall& answer, std::string_view field) {
  const Any count = answer.Field(field);
  if (count.tag != Any::Tag::kInteger) return std::nullopt;
  return std::max<int64_t>(count.integer, 0);
}

// What one split's generator yields. The next is asked for while the last is being read.
class Yields {
 public:
  Yields(Split& split, std::string name, std::optional<std::string> position)
      : split_(split), name_(std::move(name)), position_(std::move(position)) {}

  // Null if there is none for now, and `state` says why.
  std::unique_ptr<ConnectorCall> Next() {
    if (state_ == ReadState::kEnd) return nullptr;
    if (!asked_ && (is_simulated() || split_.Now() >= next_poll_)) Ask();
    if (!asked_) split_.WakeAt(next_poll_);
    if (is_simulated()) asked_->Await(split_.internal_host());
    if (!asked_ || !asked_->IsAnswered()) return nullptr;
    std::unique_ptr<ConnectorCall> answer = std::move(asked_);
    if (answer->Field("end").integer != 0) {
      state_ = ReadState::kEnd;
      return nullptr;
    }
    position_ = answer->Bytes("position");
    if (answer->rows().rows + answer->values().rows > 0) {
      state_ = ReadState::kPending;
      pause_ = {};
      Ask();
    } else {
      state_ = ReadState::kWaiting;
      pause_ = std::clamp(2 * pause_, Duration(1), kLongestPause);
      if (!is_simulated()) split_.WakeAt(next_poll_ = split_.Now() + pause_);
    }
    return answer;
  }

  ReadState state() const { return state_; }

 private:
  static constexpr Duration kLongestPause{50};

  bool is_simulated() const { return split_.internal_host().info().is_simulated; }

  // A worker goes on with its generator only if that gave the answer before this one.
  void Ask() {
    Host& host = split_.internal_host();
    asked_ = std::make_unique<ConnectorCall>(host.pool(), host.info().instance,
                                             Request{{"action", Any::Text("read")},
                                                     {"split", Any::Text(name_)},
                                                     {"position", MaybeBytes(position_)},
                                                     {"reader", Any::Text(reader_)},
                                                     {"number", Any::Integer(number_++)}},
                                             is_simulated() ? nullptr : split_.Waker());
  }

  Split& split_;
  const std::string name_;
  const std::string reader_ = RandomHex(16);
  int64_t number_ = 0;
  std::optional<std::string> position_;
  std::unique_ptr<ConnectorCall> asked_;
  ReadState state_ = ReadState::kPending;
  Duration pause_{};
  Timestamp next_poll_ = Timestamp::min();
};

class ConnectorReader final : public BatchReader {
 public:
  ConnectorReader(Split& split, std::shared_ptr<const Layout> layout, bool reads_json,
                  bool may_grow)
      : split_(split),
        may_grow_(may_grow),
        parser_(std::move(layout)),
        reads_json_(reads_json || parser_.layout().spread()),
        place_(split.position() ? Decode<Place>(*split.position()) : Place()),
        to_skip_(place_.items),
        yields_(split, split.name(), place_.position) {}

  Reading Read(size_t max_items) override {
    if (!answer_ && !TakeAnswer())
      return {Batch::Of(Column(parser_.layout().type())), yields_.state()};
    const size_t count = answer_->rows().rows + answer_->values().rows;
    const size_t begin = std::exchange(next_, std::min(count, next_ + max_items));
    Column items = answer_->rows().rows > 0
                       ? parser_.layout().Join(answer_->rows().Slice(begin, next_).parts)
                       : Parse(begin, next_);
    done_ += next_ - begin;
    NoteLeft(count - next_);
    if (next_ == count) {
      place_ = {answer_->Bytes("position"), to_skip_};
      acknowledges_ = answer_->Field("acknowledges").integer != 0;
      answer_.reset();
    } else if (answer_->Field("repeats").integer != 0) {
      place_.items = next_;
    }
    return {Batch::Of(std::move(items)), count == 0 ? ReadState::kWaiting : ReadState::kMore};
  }

  std::string Position() const override { return Encode(place_); }
  std::string Mark() const override {
    return mark_.items || mark_.bytes ? EncodeBookmark(mark_) : "";
  }

  BatchPtr Reread(const Column& inputs) override {
    Column rows(parser_.layout().type(), inputs.rows);
    for (size_t row = 0; row < inputs.rows; ++row) {
      const auto [place, value] = Decode<std::pair<std::string, std::string>>(inputs[row]);
      Add(value, [&place = place] { return place; }, rows);
    }
    return Batch::Of(std::move(rows));
  }

  std::function<void()> Acknowledgement() const override {
    if (!acknowledges_) return {};
    Host& host = split_.internal_host();
    return [&pool = host.pool(), instance = host.info().instance, name = split_.name(),
            position = place_.position] {
      // An outage must not hold up commits. A later position covers this one.
      ConnectorCall(pool, instance,
                    {{"action", Any::Text("acknowledge")},
                     {"split", Any::Text(name)},
                     {"position", MaybeBytes(position)}})
          .Await(std::chrono::seconds(2));
    };
  }

 private:
  struct Place {
    std::optional<std::string> position;
    uint64_t items = 0;  // That have been read after it.
  };

  void NoteLeft(size_t in_answer) {
    const CountMark before =
        std::exchange(mark_, {.bytes = CountIn(*answer_, "left_bytes"), .may_grow = may_grow_});
    if (const auto left = CountIn(*answer_, "left_items")) {
      mark_.done = done_;
      mark_.items = *left + in_answer;
    } else if (mark_.bytes) {
      mark_.done = before.done + std::max(before.bytes.value_or(0), *mark_.bytes) - *mark_.bytes;
    }
  }

  bool TakeAnswer() {
    answer_ = yields_.Next();
    if (!answer_) return false;
    next_ = std::min<uint64_t>(to_skip_, answer_->rows().rows + answer_->values().rows);
    to_skip_ -= next_;
    for (const Column& column : answer_->rows().parts) {
      if (column.type->kind == ValueType::Kind::kText &&
          !simdjson::validate_utf8(column.values.data(), column.values.size()))
        throw std::runtime_error(fmt::format("{}{} or a later one has text that is not UTF-8",
                                             answer_->Field("place").bytes,
                                             answer_->Field("first").integer));
    }
    return true;
  }

  Column Parse(size_t begin, size_t end) {
    Column rows(parser_.layout().type(), end - begin);
    for (size_t row = begin; row < end; ++row) {
      const auto place = [&] {
        return fmt::format("{}{}", answer_->Field("place").bytes,
                           answer_->Field("first").integer + row);
      };
      Add(answer_->values()[row], place, rows);
    }
    return rows;
  }

  template <typename Place>
  void Add(std::string_view encoded, Place place, Column& rows) {
    const Any value = ReadAny(encoded);
    try {
      if (reads_json_ && (value.tag == Any::Tag::kText || value.tag == Any::Tag::kBytes)) {
        parser_.Add(planned::JSON, value.bytes, rows);
      } else {
        parser_.AddValue(value, rows);
      }
    } catch (...) {
      RejectInput(split_, ShownText(value), place() + ": " + CaughtError(),
                  Encode(std::pair(place(), std::string(encoded))));
    }
  }

  Split& split_;
  const bool may_grow_;
  ItemParser parser_;
  const bool reads_json_;
  Place place_;
  uint64_t to_skip_;
  bool acknowledges_ = false;
  Yields yields_;
  std::unique_ptr<ConnectorCall> answer_;
  size_t next_ = 0;  // Of its items.
  uint64_t done_ = 0;
  CountMark mark_;
};

// Its split is an object, its position an offset, and its items are blocks.
class RemoteBytes final : public ByteStream {
 public:
  RemoteBytes(Split& split, const std::string& path, uint64_t offset)
      : yields_(split, path,
                std::string(AnyHead(Any::Integer(static_cast<int64_t>(offset))).view())),
        offset_(offset) {}

  size_t Read(std::string& out, size_t most) override {
    if (unread_.empty()) {
      answer_ = yields_.Next();
      if (!answer_ || answer_->values().rows == 0) return 0;
      left_ = CountIn(*answer_, "left_bytes");
      unread_ = ReadAny(answer_->values()[0]).bytes;
    }
    const std::string_view bytes = TakeBytes(unread_, std::min(most, unread_.size()));
    out += bytes;
    offset_ += bytes.size();
    return bytes.size();
  }
  ReadState state() const override { return yields_.state(); }
  uint64_t stored_offset() const override { return offset_; }
  std::optional<uint64_t> stored_left() const override {
    return left_ ? std::optional(*left_ + unread_.size()) : std::nullopt;
  }

 private:
  Yields yields_;
  uint64_t offset_;
  std::unique_ptr<ConnectorCall> answer_;
  std::string_view unread_;
  std::optional<uint64_t> left_;  // Beyond that.
};

}  // namespace

BatchSource ConnectorItems(const planned::Read& read, std::shared_ptr<const Layout> layout) {
  const planned::End& end = read.end();
  const bool is_own = end.kind() == planned::End::CONNECTOR;
  return {.name = is_own                             ? "source(" + end.name() + ")"
                  : end.format() == planned::PARQUET ? "parquet"
                                                     : "avro",
          .bounded = !is_own || read.bounded(),
          .open =
              [layout = std::move(layout), reads_json = end.format() == planned::JSON,
               is_own](Split& split) {
                return std::make_unique<ConnectorReader>(split, layout, reads_json, is_own);
              },
          .target = end.name()};
}

FileSet RemoteFiles(const std::string& uri, const sources::FileOptions& options) {
  const auto files_of = [options](Split& split) {
    FileSplit files{.files = {split.name()},
                    .options = options,
                    .open = [](Split& reader, const std::string& path, uint64_t offset) {
                      return std::make_unique<RemoteBytes>(reader, path, offset);
                    }};
    if (options.split_per_file) return files;
    Host& host = split.internal_host();
    const ConnectorCall listing(host.pool(), 0, {{"action", Any::Text("splits")}});
    listing.Await(host);
    files.files = listing.Texts("splits");
    return files;
  };
  return {.target = uri, .files_of = files_of};
}

std::vector<std::string> AskSplits(WorkerPool& pool, Duration patience) {
  const ConnectorCall call(pool, 0, {{"action", Any::Text("splits")}});
  return call.Await(patience) ? call.Texts("splits") : std::vector<std::string>();
}

}  // namespace headrace::internal
