// Streams from and to a URI: of lines of text, or of encoded values. A map's entry is the line
// KEY,VALUE, and a row of a table or of a Parquet file is a JSON object.
#pragma once

#include <optional>
#include <string>

#include "connectors/file/clean_line.h"
#include "headrace/headrace.h"
#include "shared/dead_letters.h"
#include "shared/end_flags.h"

namespace jobs {

class Endpoints {
 public:
  using Lines = headrace::Stream<std::string>;
  using Values = headrace::Stream<headrace::Bytes>;

  explicit Endpoints(Arguments& arguments) : arguments_(arguments), flags_(arguments) {}
  EndFlags& flags() { return flags_; }

  // The rest is for after Arguments::Parse, and refuses what makes no sense through it.
  Uri Parse(const std::string& text) const;
  // An output is replaced as the job starts, so it may be no part of the input.
  Uri ParseOutput(const std::string& text, const Uri& from) const;

  // Ends that are written in Python run in the environment of that function.
  void RunBeside(const headrace::PythonFunction& function) { python_ = function; }
  void KeepDeadLetters(const Uri& to);
  DeadLetters& dead_letters() { return dead_letters_; }

  // `clean` is for the lines of text files.
  Lines ReadLines(headrace::Pipeline& pipeline, const Uri& from, bool binary = false,
                  const headrace::internal::CleanLine& clean = {});
  Values ReadValues(headrace::Pipeline& pipeline, const Uri& from);
  void WriteLines(headrace::Pipeline& pipeline, const Lines& lines, const Uri& to);
  void WriteValues(headrace::Pipeline& pipeline, const Values& values, const Uri& to);
  bool HasLinesInFiles(const Uri& from) const;

  // Makes the Python stage just added give its function objects, and take objects from it.
  static Values TakingObjects(const Values& stage);

  template <typename T>
  headrace::Stream<T> Read(headrace::Pipeline& pipeline, const headrace::Source<T>& source) const {
    return pipeline.ReadFrom(flags_.count() ? headrace::sources::Limit(source, *flags_.count())
                                            : source);
  }
  template <typename K, typename V>
  headrace::Source<std::pair<K, V>> Journal(const Uri& map) const {
    const headrace::KafkaReading reading = flags_.Reading(map);
    return headrace::sources::MapJournal<K, V>(map.name, reading.start, reading.on_loss);
  }

 private:
  headrace::AnySink PlainSink(const Uri& to) const;
  Values ThroughRegistry(const Values& values, const Uri& topic, bool writes);

  Arguments& arguments_;
  EndFlags flags_;
  headrace::PythonFunction python_;
  DeadLetters dead_letters_;
};

}  // namespace jobs
