// Chooses the source that a Read describes.

#include <utility>

#include "connectors/file/file_reader.h"
#include "ends/connector_call.h"
#include "ends/connector_source.h"
#include "ends/ends.h"
#include "ends/file_rows.h"
#include "ends/kafka_ends.h"
#include "ends/postgres_ends.h"
#include "platform/descriptor.h"

namespace headrace::internal {
namespace {

// Gives a source of lines the layout's type, which may hold them as values.
BatchSource AsLayout(BatchSource source, std::shared_ptr<const Layout> layout, bool binary) {
  struct Reader final : BatchReader {
    Reading Read(size_t max_items) override {
      const Reading reading = inner->Read(max_items);
      return {Typed(reading.batch->column()), reading.state};
    }
    BatchPtr Reread(const Column& inputs) override {
      return Typed(inner->Reread(inputs)->column());
    }
    std::string Position() const override { return inner->Position(); }
    std::string Mark() const override { return inner->Mark(); }

    BatchPtr Typed(Column lines) const {
      if (layout->kinds()[0] == planned::Type::ANY) {
        Column values(layout->type(), lines.rows);
        for (size_t row = 0; row < lines.rows; ++row)
          AddCell(values, planned::Type::ANY,
                  binary ? Any::Binary(lines[row]) : Any::Text(lines[row]));
        lines = std::move(values);
      }
      return Batch::Of(layout->Join({std::move(lines)}));
    }

    std::unique_ptr<BatchReader> inner;
    std::shared_ptr<const Layout> layout;
    bool binary = false;
  };
  source.open = [open = std::move(source.open), layout = std::move(layout), binary](Split& split) {
    auto reader = std::make_unique<Reader>();
    reader->inner = open(split);
    reader->layout = layout;
    reader->binary = binary;
    return reader;
  };
  return source;
}

BatchSource FileSource(const EndBuild& build, const planned::Read& read, CleanLine clean) {
  const planned::End& end = read.end();
  if (end.format() >= planned::PARQUET) return ConnectorItems(read, build.layout);
  const sources::FileOptions options{.watch = read.watch(),
                                     .split_per_file = read.split_per_file(),
                                     .binary = end.format() == planned::BINARY,
                                     .whole_lines = read.whole_lines(),
                                     .encoding = read.encoding()};
  const FileSet files =
      (end.kind() == planned::End::S3 ? RemoteFiles : LocalFiles)(end.name(), options);
  if (end.format() == planned::JSON || end.format() == planned::CSV)
    return FileRows(read, files, build.layout);
  return AsLayout(LineSource(files, std::move(clean)), build.layout, options.binary);
}

BatchSource ListSource(const EndBuild& build, const planned::Read& read) {
  const absl::StatusOr<std::string> file = ReadFile(build.folder / read.end().name());
  if (!file.ok()) throw std::runtime_error(MessageOf(file.status()));
  const auto all = std::make_shared<std::string>(*file);
  const auto items = std::make_shared<std::vector<std::string_view>>();
  for (std::string_view rest = *all; !rest.empty();) {
    const std::string_view start = rest;
    TakeAny(rest);
    items->push_back(start.substr(0, start.size() - rest.size()));
  }
  const auto slice = [all, items](uint64_t begin, uint64_t end) {
    Column column(TypeOf<Bytes>(), end - begin);
    while (begin < end) column.AddString((*items)[begin++]);
    return Batch::Of(std::move(column));
  };
  BatchSource source = GeneratorSource(slice, {items->size(), read.rate()});
  source.name = "items";
  return source;
}

BatchSource SourceOf(const EndBuild& build, const planned::Read& read, CleanLine clean) {
  const planned::End& end = read.end();
  switch (end.kind()) {
    case planned::End::FILE:
    case planned::End::S3:
      return FileSource(build, read, std::move(clean));
    case planned::End::TOPIC:
    case planned::End::MAP:
      return LogSource(end.kind() == planned::End::MAP ? "map" : "topic", end.name(),
                       build.layout->type(),
                       read.from_current() ? StartFrom::kCurrent : StartFrom::kOldest,
                       read.skip_lost() ? OnLoss::kSkip : OnLoss::kFail);
    case planned::End::KAFKA:
      return KafkaItems(read, build.layout);
    case planned::End::POSTGRESQL:
      return PostgresItems(read, build.layout);
    case planned::End::CONNECTOR:
      return ConnectorItems(read, build.layout);
    case planned::End::TCP:
      return Untyped(sources::TcpLines(end.address(), static_cast<uint16_t>(end.port())));
    case planned::End::ITEMS:
      return ListSource(build, read);
    default:
      return Untyped(sources::Generator(
          [first = read.first(), step = read.step()](uint64_t n) {
            return static_cast<int64_t>(first + (n * step));
          },
          {read.has_count() ? std::optional(read.count()) : std::nullopt, read.rate()}));
  }
}

}  // namespace

Flow ReadLines(const EndBuild& build, const planned::Read& read, CleanLine clean) {
  const ValueType& type = build.layout->type();
  BatchSource source = SourceOf(build, read, std::move(clean));
  if (read.has_limit()) source = LimitedSource(std::move(source), read.limit(), type);
  const Flow flow = ReadFrom(build.plan, std::move(source), type);

  const planned::End& end = read.end();
  Node& node = flow.node();
  const bool gives_items = end.kind() == planned::End::CONNECTOR ||
                           (end.format() >= planned::PARQUET && end.kind() != planned::End::KAFKA);
  if (gives_items || end.kind() == planned::End::S3) {
    planned::Node message;
    *message.mutable_read() = read;
    node.python = ConnectorStage(build, std::move(message),
                                 gives_items ? *build.layout : *LayoutOf(planned::Type::ANY));
    if (gives_items || read.split_per_file()) node.ask_splits = AskSplits;
  } else if (end.kind() == planned::End::POSTGRESQL) {
    node.secrets = build.python.secrets;
    node.env_file = build.python.env_file;
  }
  return flow;
}

Flow ReadEnd(const EndBuild& build, const planned::Read& read) {
  return ReadLines(build, read, {});
}

}  // namespace headrace::internal
