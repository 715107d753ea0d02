#include "storage/rocks_database.h"

#include "fmt/format.h"

namespace headrace::internal {

absl::StatusOr<std::unique_ptr<RocksDatabase>> RocksDatabase::Open(
    const std::filesystem::path& path) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;
  options.write_buffer_size = size_t{16} << 20;
  // Batches of items are written once and trimmed in order, so compaction should not copy them.
  options.enable_blob_files = true;
  options.min_blob_size = 16 << 10;
  options.allow_fallocate = false;
  options.max_open_files = 256;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.max_log_file_size = 1 << 20;
  options.keep_log_file_num = 2;
  options.max_manifest_file_size = 8 << 20;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.avoid_flush_during_shutdown = true;

  auto database = std::make_unique<RocksDatabase>();
  database->path_ = path;
  // Opening turns the write-ahead logs into tables.
  uint64_t needed = uint64_t{1} << 20;
  std::error_code absent;
  for (const auto& file : std::filesystem::directory_iterator(path, absent)) {
    if (file.path().extension() == ".log") needed += file.file_size();
  }
  RETURN_IF_ERROR(database->CheckRoom(needed));
  rocksdb::DB* opened = nullptr;
  RETURN_IF_ERROR(database->Explain(rocksdb::DB::Open(options, path, &opened)));
  database->db_.reset(opened);
  return database;
}

absl::Status RocksDatabase::Explain(const rocksdb::Status& status) const {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNoSpace()) {
    return absl::ResourceExhaustedError(
        fmt::format("the disk that holds {} is full (No space left on device): free some space",
                    path_.string()));
  }
  return absl::InternalError(
      fmt::format("the store in {} failed: {}", path_.string(), status.ToString()));
}

absl::StatusOr<std::optional<std::string>> RocksDatabase::Get(std::string_view key) const {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  std::string value;
  const rocksdb::Status status = db_->Get(options, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  RETURN_IF_ERROR(Explain(status));
  return value;
}

absl::Status RocksDatabase::Scan(
    std::string_view prefix,
    const std::function<absl::Status(std::string_view, std::string_view)>& take) const {
  std::string limit(prefix);
  ++limit.back();
  const rocksdb::Slice upper_bound(limit);
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.iterate_upper_bound = &upper_bound;
  const std::unique_ptr<rocksdb::Iterator> entry(db_->NewIterator(options));
  for (entry->Seek(prefix); entry->Valid(); entry->Next()) {
    RETURN_IF_ERROR(
        take(entry->key().ToStringView().substr(prefix.size()), entry->value().ToStringView()));
  }
  return Explain(entry->status());
}

absl::Status RocksDatabase::CheckRoom(uint64_t bytes) const {
  std::error_code unknown;
  const bool full = std::filesystem::space(path_, unknown).available < bytes;
  return full ? Explain(rocksdb::Status::NoSpace()) : absl::OkStatus();
}

absl::Status RocksDatabase::Write(rocksdb::WriteBatch& batch, uint64_t reserve) {
  if (batch.HasPut()) RETURN_IF_ERROR(CheckRoom(batch.GetDataSize() + reserve));
  const rocksdb::Status status = db_->Write({}, &batch);
  // RocksDB refuses all writes after a failed one, until it is told to go on.
  if (status.IsNoSpace()) db_->Resume().PermitUncheckedError();
  return Explain(status);
}

absl::Status RocksDatabase::Sync() { return Explain(db_->SyncWAL()); }

void RocksDatabase::Reclaim() {
  constexpr uint64_t kWorthwhileBytes = uint64_t{4} << 20;
  uint64_t tables = 0;
  uint64_t blobs = 0;
  db_->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &tables);
  db_->GetIntProperty(rocksdb::DB::Properties::kLiveBlobFileSize, &blobs);
  // Compaction rewrites the tables, and only drops or keeps the blob files.
  if (garbage_ < kWorthwhileBytes + (tables / 2) + (blobs / 8)) return;
  garbage_ = 0;
  db_->CompactRange({}, nullptr, nullptr).PermitUncheckedError();
}

}  // namespace headrace::internal
