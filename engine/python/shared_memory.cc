#include "python/shared_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "python/shared_rows.h"

namespace headrace::internal {
namespace {

constexpr size_t kRegions = 2 * kLanes;
// What an outsize item used beyond this goes back to the system.
constexpr size_t kKeptBytes = size_t{8} << 20;

Column ReadColumn(RegionCursor& cursor, size_t width, size_t rows) {
  Column column{.width = width};
  if (width == 0) {
    const std::span<uint64_t> offsets = cursor.Offsets(rows);
    column.offsets.assign(offsets.begin(), offsets.end());
    if (column.offsets[0] != 0 || !std::ranges::is_sorted(column.offsets)) throw DecodeError();
  }
  const size_t bytes = column.Offset(rows);
  const char* data = width == 0 ? cursor.Take(bytes) : cursor.Column(bytes);
  column.data = std::make_unique_for_overwrite<char[]>(bytes);
  std::memcpy(column.data.get(), data, bytes);
  return column;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SharedMemory>> SharedMemory::Create(size_t region_bytes) {
  ASSIGN_OR_RETURN(Descriptor file, Descriptor::InMemory("headrace-rows"));
  const size_t bytes = kRegions * region_bytes;
  if (ftruncate(file.number(), static_cast<off_t>(bytes)) != 0) {
    return SystemError("cannot size a worker's shared memory");
  }
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
  if (start == MAP_FAILED) return SystemError("cannot map a worker's shared memory");
  return std::make_unique<SharedMemory>(std::move(file),
                                        std::span(static_cast<char*>(start), bytes));
}

SharedMemory::~SharedMemory() { munmap(mapping_.data(), mapping_.size()); }

std::span<char> SharedMemory::Region(size_t index) const {
  const size_t bytes = mapping_.size() / kRegions;
  return mapping_.subspan(index * bytes, bytes);
}

void SharedMemory::Write(size_t lane, const Call& call) {
  RegionCursor cursor(Region(InputRegion(lane)));
  const std::vector<Column>& layout = call.spans[0].ticket->rows.columns;
  for (size_t index = 0; index < layout.size(); ++index) {
    if (layout[index].width == 0) {
      auto offset = cursor.Offsets(call.rows).begin();
      *offset = 0;
      for (const RowSpan& span : call.spans) {
        const std::vector<uint64_t>& offsets = span.ticket->rows.columns[index].offsets;
        const uint64_t shift = *offset - offsets[span.begin];
        for (size_t row = span.begin; row < span.end; ++row) *++offset = offsets[row + 1] + shift;
      }
    } else {
      cursor.Column(0);
    }
    for (const RowSpan& span : call.spans) {
      cursor.Append(span.ticket->rows.columns[index].Range(span.begin, span.end));
    }
  }
  input_bytes_.at(lane) = cursor.used();
}

absl::StatusOr<Rows> SharedMemory::Read(size_t lane, size_t rows,
                                        const std::vector<std::string>& types) const {
  RegionCursor cursor(Region(OutputRegion(lane)));
  Rows results{.count = rows};
  RETURN_IF_ERROR(Catching([&] {
    for (const std::string& type : types) {
      results.columns.push_back(ReadColumn(cursor, ColumnWidth(type), rows));
    }
  }));
  if (std::max(input_bytes_.at(lane).load(), cursor.used()) > kKeptBytes) {
    for (const size_t index : {InputRegion(lane), OutputRegion(lane)}) {
      const std::span<char> excess = Region(index).subspan(kKeptBytes);
      madvise(excess.data(), excess.size(), MADV_REMOVE);
    }
  }
  return results;
}

}  // namespace headrace::internal
