#include <zstd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "connectors/postgres/sql_text.h"
#include "connectors/postgres/table_writer.h"
#include "fmt/format.h"
#include "headrace/internal/writers.h"

namespace headrace::internal {
namespace {

// The server idles while a load is being stored, which takes longer than to compress it.
std::string Packed(const std::vector<Segment>& segments) {
  const std::string plain = Encode(segments);
  std::string load(ZSTD_compressBound(plain.size()), '\0');
  const size_t size = ZSTD_compress(load.data(), load.size(), plain.data(), plain.size(), -1);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  load.resize(size);
  return load;
}

std::vector<Segment> Unpacked(std::string_view load) {
  const uint64_t size = ZSTD_getFrameContentSize(load.data(), load.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR) throw DecodeError();
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), size, load.data(), load.size()) != size) throw DecodeError();
  return Decode<std::vector<Segment>>(plain);
}

// What the writers of one stage share in one process.
struct SharedTable {
  SharedTable(const PostgresTable& given, bool may_create)
      : table(given), create(may_create), pool(given.uri) {}

  const PostgresTable table;
  const bool create;
  PostgresPool pool;
  std::mutex mutex;
  bool examined = false;
  std::atomic<bool> exists = false;
  ColumnForms forms;
  std::atomic<Timestamp> forms_expire;  // The table may be altered under a running job.
};

class PostgresWriter final : public BatchWriter {
 public:
  PostgresWriter(WriterContext& sink, Host& host, std::shared_ptr<SharedTable> shared,
                 const std::function<Segment(const ValueType&)>& shape, PrintRows print)
      : sink_(sink), host_(host), shared_(std::move(shared)), print_(std::move(print)) {
    const std::lock_guard lock(shared_->mutex);
    if (!shared_->examined) Examine(shape(*host.info().node.inputs[0].type));
    load_ = {.keeps_order = !shared_->table.key.empty(), .forms = shared_->forms};
  }

  void Write(BatchPtr batch) override {
    host_.CountHeld(batch->MemoryBytes());
    print_(*batch, load_, host_);
  }

  void WriteAgain(std::string_view record) override {
    const auto row = Decode<Segment>(record);
    Segment& segment = load_.SegmentFor(row.columns);
    std::ranges::transform(segment.types, row.types, segment.types.begin(), WiderType);
    segment.lines += row.lines;
  }

  std::optional<std::string> Prepare() override {
    std::erase_if(load_.segments, [](const Segment& segment) { return segment.lines.empty(); });
    if (const std::lock_guard lock(shared_->mutex); load_.forms != shared_->forms)
      load_.forms = shared_->forms;
    if (load_.segments.empty()) return std::nullopt;
    return Packed(std::exchange(load_.segments, {}));
  }

  void Publish(const Prepared& prepared) override {
    const std::vector<Segment> segments = Unpacked(prepared.data);
    Refusals refusals;
    shared_->pool.Use(host_, [&](PostgresConnection& connection) {
      TableWriter writer(connection, shared_->table, host_.info().keeps_dead_letters);
      if (!shared_->exists) writer.Create(segments);
      shared_->exists = true;
      if (host_.Now() >= shared_->forms_expire.load()) {
        ColumnForms forms = writer.FindColumnForms();
        const std::lock_guard lock(shared_->mutex);
        shared_->forms = std::move(forms);
        shared_->forms_expire = host_.Now() + std::chrono::seconds(1);
      }
      refusals = writer.Write(prepared, segments);
    });
    for (auto& [item, error, row] : refusals) sink_.Refuse(item, error, std::move(row));
  }

 private:
  void Examine(Segment shape) {
    const PostgresTable& table = shared_->table;
    const bool is_known =
        !shape.columns.empty() && std::ranges::count(shape.types, SqlType::kUnknown) == 0;
    if (shape.columns.empty()) shape.columns = table.key;
    for (const std::string& key : table.key) {
      if (std::ranges::count(shape.columns, key) > 0) continue;
      throw std::runtime_error(fmt::format("the key has the column '{}', and the rows have only {}",
                                           key, fmt::join(shape.columns, ", ")));
    }
    shared_->pool.Use(host_, [&](PostgresConnection& connection) {
      TableWriter writer(connection, table, false);
      if (!writer.Exists()) {
        if (!shared_->create) {
          throw std::runtime_error(fmt::format(
              "{} has no table {}", shared_->pool.address().shown(), QuoteTable(table.table)));
        }
        if (!is_known) return;  // The first rows will tell.
        writer.Create({&shape, 1});
      }
      if (!shape.columns.empty()) writer.Check(shape);
      shared_->forms = writer.FindColumnForms();
      shared_->exists = true;
    });
    shared_->examined = true;
  }

  WriterContext& sink_;
  Host& host_;
  const std::shared_ptr<SharedTable> shared_;
  const PrintRows print_;
  PostgresLoad load_;
};

}  // namespace

AnySink PostgresSink(const PostgresTable& table, bool create,
                     std::function<Segment(const ValueType&)> shape, PrintRows print) {
  const auto shared = std::make_shared<SharedTable>(table, create);
  QuoteNames(table.key);
  return {.kind = "to-postgresql(" + table.table + ")",
          .make = SinkOf<PostgresWriter>(shared, std::move(shape), std::move(print)),
          .target = shared->pool.address().shown() + "/" + QuoteTable(table.table)};
}

}  // namespace headrace::internal
