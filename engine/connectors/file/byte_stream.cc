#include "connectors/file/byte_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "connectors/file/codecs.h"
#include "connectors/file/line_buffer.h"
#include "fmt/format.h"
#include "platform/descriptor.h"
#include "protocol/job_environment.h"

namespace headrace::internal {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void RefuseShorter(const std::string& path) {
  throw UnreadableFile(path + " is shorter than the part of it that the job has already read");
}

class LocalBytes final : public ByteStream {
 public:
  LocalBytes(Split& split, Descriptor file, uint64_t offset)
      : split_(split), file_(std::move(file)), offset_(offset) {}

  size_t Read(std::string& out, size_t most) override {
    // A pipe holds little, and its writer fills it again at once.
    if (!file_.Readable(std::exchange(has_just_read_, false) ? 1 : 0)) {
      split_.WakeAt(split_.Now() + Duration(10));
      return 0;
    }
    const absl::StatusOr<size_t> count = file_.Read(out, most);
    if (!count.ok()) throw std::runtime_error(MessageOf(count.status()));
    ended_ = *count == 0;
    has_just_read_ = true;
    offset_ += *count;
    return *count;
  }
  ReadState state() const override { return ended_ ? ReadState::kEnd : ReadState::kWaiting; }
  uint64_t stored_offset() const override { return offset_; }

 private:
  Split& split_;
  const Descriptor file_;
  uint64_t offset_;
  bool ended_ = false;
  bool has_just_read_ = false;
};

// What a file starts with, and what that says of it.
struct Signature {
  std::string_view start;
  std::string_view name;
};

constexpr std::array kCompressors = {
    Signature{"\x1F\x8B\x08", "gzip"},     Signature{"\x28\xB5\x2F\xFD", "zstd"},
    Signature{"\x50\x2A\x4D\x18", "zstd"},  // As pzstd starts.
    Signature{"BZh91AY&SY", "bzip2"},      Signature{"\xFD\x37zXZ\0"sv, "xz"},
    Signature{"\x04\x22\x4D\x18", "LZ4"},  Signature{"PK\x03\x04", "zip, as a workbook is"},
    Signature{"PAR1\x15", "Parquet"},      Signature{"Obj\x01", "Avro"}};
constexpr std::array kByteOrderMarks = {
    Signature{"\xEF\xBB\xBF", "UTF-8"}, Signature{"\xFF\xFE\0\0"sv, "UTF-32"},
    Signature{"\0\0\xFE\xFF"sv, "UTF-32"}, Signature{"\xFF\xFE", "UTF-16"},
    Signature{"\xFE\xFF", "UTF-16"}};

// Puts another stream through the decoder that its first bytes call for, if any.
class DecodedBytes final : public ByteStream {
 public:
  // From the name of the signature, which is empty if it has none.
  using Choose = std::function<std::unique_ptr<Decoder>(std::string_view name)>;

  DecodedBytes(std::unique_ptr<ByteStream> inner, std::span<const Signature> signatures,
               Choose choose)
      : inner_(std::move(inner)), signatures_(signatures), choose_(std::move(choose)) {}

  size_t Read(std::string& out, size_t most) override {
    if (choose_ && !ChooseDecoder()) return 0;
    if (!decoder_ && unread_.empty()) return inner_->Read(out, most);
    const size_t before = out.size();
    if (!decoder_) out += std::exchange(unread_, {});
    while (out.size() == before) {
      const size_t had = unread_.size();
      decoder_->Decode(unread_, out, most);
      if (out.size() > before || unread_.size() < had || Fill()) continue;
      if (inner_->state() == ReadState::kEnd && (!unread_.empty() || !decoder_->may_end()))
        throw std::invalid_argument("is cut short");
      break;
    }
    return out.size() - before;
  }

  ReadState state() const override { return inner_->state(); }
  uint64_t stored_offset() const override { return inner_->stored_offset(); }
  std::optional<uint64_t> stored_left() const override { return inner_->stored_left(); }
  bool is_plain() const { return !choose_ && !decoder_; }

 private:
  bool Fill() {
    buffer_.erase(0, buffer_.size() - unread_.size());
    const size_t count = inner_->Read(buffer_, LineBuffer::kChunkBytes);
    unread_ = buffer_;
    return count > 0;
  }

  bool ChooseDecoder() {
    const auto may_follow = [this](const Signature& signature) {
      return signature.start.size() > unread_.size() && signature.start.starts_with(unread_);
    };
    while (std::ranges::any_of(signatures_, may_follow)) {
      if (Fill()) continue;
      if (inner_->state() != ReadState::kEnd) return false;
      break;
    }
    const auto found = std::ranges::find_if(
        signatures_, [this](const Signature& each) { return unread_.starts_with(each.start); });
    decoder_ = std::exchange(choose_, {})(found == signatures_.end() ? "" : found->name);
    return true;
  }

  const std::unique_ptr<ByteStream> inner_;
  const std::span<const Signature> signatures_;
  Choose choose_;
  std::unique_ptr<Decoder> decoder_;
  std::string buffer_;
  std::string_view unread_;  // The end of that.
};

std::unique_ptr<Decoder> DecompressorNamed(std::string_view name) {
  if (name.empty()) return nullptr;
  if (name == "gzip") return Decompressor(Compression::kGzip);
  if (name == "zstd") return Decompressor(Compression::kZstd);
  throw std::invalid_argument(
      name == "Parquet" || name == "Avro"
          ? fmt::format("is {}, and no text: say that it has that format", name)
          : fmt::format("is compressed with {}: unpack it, or use gzip or zstd", name));
}

class TextBytes final : public ByteStream {
 public:
  TextBytes(Split& split, const OpenBytes& open, std::string path, uint64_t offset,
            const sources::FileOptions& options)
      : reopen_([&split, open, path, offset] { return open(split, path, offset); }),
        path_(std::move(path)),
        to_skip_(offset) {
    // Bytes may start with anything.
    const bool may_be_packed = !options.binary || CompressionOf(path_) != Compression::kNone;
    auto unpacked = std::make_unique<DecodedBytes>(
        open(split, path_, 0),
        std::span(kCompressors).first(may_be_packed ? kCompressors.size() : 0), DecompressorNamed);
    layers_[0] = unpacked.get();
    auto text = std::make_unique<DecodedBytes>(
        std::move(unpacked),
        std::span(kByteOrderMarks).first(options.binary ? 0 : kByteOrderMarks.size()),
        [given = options.encoding](std::string_view marked) {
          const std::string encoding = marked.empty() ? given : std::string(marked);
          return encoding.empty() || encoding == "UTF-8" ? nullptr : Transcoder(encoding);
        });
    layers_[1] = text.get();
    bytes_ = std::move(text);
  }

  size_t Read(std::string& out, size_t most) override {
    try {
      return to_skip_ == 0 ? bytes_->Read(out, most) : Skip(out, most);
    } catch (const std::invalid_argument& error) {
      throw UnreadableFile(fmt::format("{} {}", path_, error.what()));
    }
  }
  ReadState state() const override { return skipping_ ? ReadState::kMore : bytes_->state(); }
  uint64_t stored_offset() const override { return bytes_->stored_offset(); }
  std::optional<uint64_t> stored_left() const override { return bytes_->stored_left(); }

 private:
  // A step at a time, so that commits go on.
  size_t Skip(std::string& out, size_t most) {
    std::string read;
    skipping_ = bytes_->Read(read, most) > 0;
    if (!skipping_ && bytes_->state() == ReadState::kEnd) RefuseShorter(path_);
    if (skipping_ && std::ranges::all_of(layers_, &DecodedBytes::is_plain)) {
      bytes_ = reopen_();
      to_skip_ = 0;
      read.clear();
    }
    const size_t skipped = std::min<uint64_t>(to_skip_, read.size());
    to_skip_ -= skipped;
    out.append(read, skipped);
    if (to_skip_ > 0 || !skipping_) return 0;
    skipping_ = false;
    return read.size() > skipped ? read.size() - skipped : bytes_->Read(out, most);
  }

  const std::function<std::unique_ptr<ByteStream>()> reopen_;
  const std::string path_;
  uint64_t to_skip_;
  bool skipping_ = false;
  std::array<const DecodedBytes*, 2> layers_{};
  std::unique_ptr<ByteStream> bytes_;
};

}  // namespace

int PassedStream(int number) {
  if (!EnvironmentVariable(kStreamsVariable).empty()) return number;
  throw std::runtime_error(
      "only `headrace run` has a standard input and output for a job: name a file or a topic");
}

std::unique_ptr<ByteStream> OpenLocal(Split& split, const std::string& path, uint64_t offset) {
  if (path == kStandardStream) {
    if (split.position()) {
      throw std::runtime_error(
          "the job was interrupted, and its standard input cannot be read again: give it a file");
    }
    return std::make_unique<LocalBytes>(
        split, Descriptor(fcntl(PassedStream(kPassedInput), F_DUPFD_CLOEXEC, 0)), 0);
  }
  absl::StatusOr<Descriptor> file = Descriptor::Open(path, O_RDONLY);
  if (!file.ok()) throw std::runtime_error(MessageOf(file.status()));
  if (std::cmp_less(lseek(file->number(), 0, SEEK_END), offset)) RefuseShorter(path);
  lseek(file->number(), static_cast<off_t>(offset), SEEK_SET);
  return std::make_unique<LocalBytes>(split, *std::move(file), offset);
}

std::unique_ptr<ByteStream> OpenText(Split& split, const OpenBytes& open, const std::string& path,
                                     uint64_t offset, const sources::FileOptions& options) {
  return std::make_unique<TextBytes>(split, open, path, offset, options);
}

}  // namespace headrace::internal
