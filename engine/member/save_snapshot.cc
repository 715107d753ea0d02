#include "member/save_snapshot.h"

#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "fmt/format.h"
#include "member/blob.h"
#include "member/registry.h"
#include "member/snapshot_store.h"
#include "plan/shuffle_message.h"
#include "plan/state_changes.h"
#include "platform/machine.h"
#include "protocol/conversions.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;

constexpr Duration kQuietPatience = 60s;

const std::string& ShuffleKey() {
  static const std::string key = StatePrefix("", Scope::kShuffle);
  return key;
}

// How far each slot has read its shuffle log.
absl::StatusOr<std::vector<uint64_t>> ShufflePositions(Store& store, const JobRecord& job) {
  std::vector<uint64_t> positions(store.clustered() ? job.spec().slots() : 0);
  for (uint32_t slot = 0; slot < positions.size(); ++slot) {
    RETURN_IF_ERROR(store.Scan(job.id, slot, [&](std::string_view changes) {
      return Catching([&] {
        ForEachChange(changes, [&](std::string_view key, MaybeValue value) {
          if (key == ShuffleKey() && value) positions[slot] = Wire<uint64_t>::Take(*value);
        });
      });
    }));
  }
  return positions;
}

// kAborted if any items were sent to a slot past its position.
absl::Status CheckQuietSince(Store& store, const JobRecord& job,
                             const std::vector<uint64_t>& positions) {
  const absl::Status busy = absl::AbortedError(
      "items are in transit between the job's slots: try again while it runs and keeps up");
  const auto check = [&](const StoredRecord& stored) {
    bool has_items = stored.lost > 0;
    RETURN_IF_ERROR(Catching([&] {
      const EncodedBatch batch = FromProto(Parse<v1::LogRecord>(stored.record).batch());
      for (const ShuffleMessage& message : DecodeAll<ShuffleMessage>(batch)) {
        has_items |= message.kind == ShuffleMessage::Kind::kItems;
      }
    }));
    return has_items ? busy : absl::OkStatus();
  };
  for (size_t slot = 0; slot < positions.size(); ++slot) {
    RETURN_IF_ERROR(ReadToEnd(store, ShuffleLog(job.id, slot), positions[slot], check).status());
  }
  return absl::OkStatus();
}

// Slots commit on their own. Their states fit together if no item was in transit, or was sent, at
// any time while they were read.
absl::StatusOr<v1::Blob> CopyState(Store& store, const JobRecord& job) {
  ASSIGN_OR_RETURN(const std::vector<uint64_t> positions, ShufflePositions(store, job));
  RETURN_IF_ERROR(CheckQuietSince(store, job, positions));
  BlobWriter blob(store);
  for (uint32_t slot = 0; slot < std::max<size_t>(positions.size(), 1); ++slot) {
    bool started = false;
    RETURN_IF_ERROR(store.Scan(job.id, slot, [&](std::string_view changes) {
      std::string kept;
      RETURN_IF_ERROR(Catching([&] {
        ForEachChange(changes, [&](std::string_view key, MaybeValue value) {
          started |= key == StatePrefix("", Scope::kManifest);
          if (key != ShuffleKey()) PutChange("", key, value, kept);
        });
      }));
      return blob.Write(kept);
    }));
    if (!started)
      return absl::FailedPreconditionError("the job has not started, so it has no state");
  }
  RETURN_IF_ERROR(CheckQuietSince(store, job, positions));
  return blob.Finish();
}

absl::StatusOr<v1::Blob> CopyStateOnceQuiet(Store& store, const JobRecord& job) {
  const Timestamp deadline = SystemTime() + kQuietPatience;
  while (true) {
    absl::StatusOr<v1::Blob> blob = CopyState(store, job);
    if (!absl::IsAborted(blob.status()) || !job.should_run() || SystemTime() > deadline)
      return blob;
    std::this_thread::sleep_for(200ms);
  }
}

// The job does nothing after the copy that this returns. After an error, it runs on.
absl::StatusOr<v1::Blob> SuspendAndCopyState(Store& store, JobControl& control,
                                             const JobRecord& job) {
  absl::StatusOr<v1::Blob> blob;
  for (int tries = 0; tries < 3; ++tries) {
    if (store.clustered()) {
      ASSIGN_OR_RETURN(const v1::Blob trial, CopyStateOnceQuiet(store, job));
      RETURN_IF_ERROR(store.DeleteLog(trial.log()));
    }
    RETURN_IF_ERROR(control.Control(job.id, v1::ControlRequest::SUSPEND).status());
    blob = CopyState(store, job);
    if (blob.ok()) break;
    RETURN_IF_ERROR(control.Control(job.id, v1::ControlRequest::RESUME).status());
    if (!absl::IsAborted(blob.status())) break;
  }
  return blob;
}

}  // namespace

absl::StatusOr<v1::Snapshot> SaveSnapshot(Resources& resources, JobControl& control,
                                          const v1::SnapshotRequest& request) {
  Store& store = *resources.store;
  RETURN_IF_ERROR(CheckSnapshotNameIsFree(store, request.name()));
  ASSIGN_OR_RETURN(const JobRecord job, resources.catalog.Find(request.job()));
  if (job.status() == v1::Job::CANCELLED) {
    return absl::FailedPreconditionError(
        fmt::format("job '{}' was cancelled, and its state with it", job.spec().name()));
  }
  const bool holds = store.clustered() && job.should_run();
  if (holds) RETURN_IF_ERROR(control.Hold(job.id, SystemTime() + 2 * kQuietPatience));
  const absl::Cleanup release = [&] {
    if (holds) control.Hold(job.id, Timestamp()).IgnoreError();  // It runs out by itself, too.
  };
  ASSIGN_OR_RETURN(const v1::Blob blob, request.cancel() && job.should_run()
                                            ? SuspendAndCopyState(store, control, job)
                                            : CopyStateOnceQuiet(store, job));
  v1::Snapshot snapshot;
  snapshot.set_name(request.name());
  snapshot.set_job(job.spec().name());
  snapshot.set_created(ToMilliseconds(SystemTime()));
  snapshot.set_bytes(blob.bytes());
  snapshot.set_format(kSnapshotFormat);
  RETURN_IF_ERROR(AddSnapshot(store, snapshot, blob));
  if (request.cancel() && job.status() != v1::Job::COMPLETED) {
    RETURN_IF_ERROR(control.Control(job.id, v1::ControlRequest::CANCEL).status());
  }
  return snapshot;
}

}  // namespace headrace::internal
