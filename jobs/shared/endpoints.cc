#include "shared/endpoints.h"

#include <filesystem>
#include <stdexcept>

#include "ends/ends.h"
#include "ends/kafka_ends.h"
#include "rows/any_text.h"

namespace jobs {

using namespace headrace;
using internal::LayoutOf;
namespace planned = internal::planned;

namespace {

using Entry = std::pair<std::string, std::string>;

Entry ToEntry(const std::string& line) {
  const size_t comma = line.find(',');
  if (comma == std::string::npos) throw std::invalid_argument("a map takes KEY,VALUE");
  return {line.substr(0, comma), line.substr(comma + 1)};
}

std::string TextOfValue(const Bytes& value) {
  std::string text;
  internal::AppendText(internal::ReadAny(value.data), text);
  return text;
}

Endpoints::Values Parsed(const Endpoints::Lines& lines, planned::Format format) {
  planned::Parse parse;
  parse.set_format(format);
  return Endpoints::Values(
      internal::ParseItems(lines.internal_flow(), parse, LayoutOf(planned::Type::ANY)));
}

}  // namespace

Uri Endpoints::Parse(const std::string& text) const {
  if (const std::optional<Uri> uri = Uri::Parse(text)) return *uri;
  // A password may come before an @.
  const bool is_private = text.find('@') != std::string::npos;
  arguments_.Refuse("'" + (is_private ? text.substr(0, text.find(':')) + ":…" : text) +
                    "' is not " + Uri::kSpellings + ", nor for the Pi jobs random:COUNT");
}

Uri Endpoints::ParseOutput(const std::string& text, const Uri& from) const {
  namespace fs = std::filesystem;
  Uri to = Parse(text);
  std::error_code absent;
  if ((from.kind == Uri::Kind::kFile && to.kind == from.kind && from.name != "-" &&
       to.name != "-" &&
       (fs::equivalent(from.name, to.name, absent) ||
        fs::equivalent(from.name, fs::absolute(to.name).parent_path(), absent))) ||
      (from.kind == Uri::Kind::kS3 && to.name == from.name)) {
    arguments_.Refuse(to.name + " is part of the input, so it cannot be an output");
  }
  return to;
}

AnySink Endpoints::PlainSink(const Uri& to) const {
  switch (to.kind) {
    case Uri::Kind::kFile:
      return sinks::File(to.name);
    case Uri::Kind::kTopic:
      return sinks::Topic(to.name);
    case Uri::Kind::kKafka:
      return sinks::Kafka(flags_.Topic(to));
    default:
      arguments_.Refuse("that output must be a file, a topic or Kafka");
  }
}

void Endpoints::KeepDeadLetters(const Uri& to) { dead_letters_ = DeadLetters(PlainSink(to)); }

bool Endpoints::HasLinesInFiles(const Uri& from) const {
  return (from.kind == Uri::Kind::kFile || from.kind == Uri::Kind::kS3) &&
         flags_.ReadOf(from, false).end().format() == planned::LINES;
}

Endpoints::Lines Endpoints::ReadLines(Pipeline& pipeline, const Uri& from, bool binary,
                                      const headrace::internal::CleanLine& clean) {
  if (from.kind == Uri::Kind::kMap) {
    return Read(pipeline, Journal<std::string, std::string>(from)).Map([](const Entry& entry) {
      return entry.first + "," + entry.second;
    });
  }
  const planned::Read read = flags_.ReadOf(from, binary);
  if (from.kind == Uri::Kind::kKafka) {
    return Read(pipeline,
                sources::KafkaMessages(internal::KafkaTopicOf(read.end()), flags_.Reading(from)))
        .Map([](const KafkaMessage& message) { return message.value.value_or(""); });
  }
  if (read.end().format() >= planned::VALUES)
    return dead_letters_.From(ReadValues(pipeline, from).Map(TextOfValue));
  const Lines lines(internal::ReadLines(
      {pipeline.internal_plan(), LayoutOf(planned::Type::TEXT), python_}, read, clean));
  return from.kind == Uri::Kind::kTopic ? lines : dead_letters_.From(lines);
}

Endpoints::Values Endpoints::ReadValues(Pipeline& pipeline, const Uri& from) {
  planned::Read read = flags_.ReadOf(from, false);
  if (from.kind == Uri::Kind::kTopic)
    return dead_letters_.From(Parsed(ReadLines(pipeline, from), read.end().format()));
  const bool is_registered = from.kind == Uri::Kind::kKafka && read.end().format() == planned::AVRO;
  if (is_registered) {
    read.mutable_end()->set_format(planned::BINARY);
    read.mutable_end()->set_records(true);
    if (read.key_format() == planned::AVRO || !flags_.ReadOf(from, false).end().records())
      read.set_key_format(planned::BINARY);
  }
  const Values values = dead_letters_.From(Values(
      internal::ReadEnd({pipeline.internal_plan(), LayoutOf(planned::Type::ANY), python_}, read)));
  return is_registered ? ThroughRegistry(values, from, false) : values;
}

void Endpoints::WriteLines(Pipeline& pipeline, const Lines& lines, const Uri& to) {
  if (to.kind == Uri::Kind::kMap) {
    dead_letters_.From(dead_letters_.From(lines.Map(ToEntry)).WriteTo(sinks::Map(to.name)));
    return;
  }
  const planned::Write write = flags_.WriteOf(to);
  if (write.end().format() >= planned::VALUES || !write.folders().empty() || write.has_key()) {
    WriteValues(pipeline, dead_letters_.From(Parsed(lines, planned::JSON)), to);
  } else if (to.kind == Uri::Kind::kS3 || to.name.ends_with('/') || write.roll_bytes() > 0 ||
             write.roll_time() > 0) {
    dead_letters_.From(SinkStage(
        internal::WriteEnd({pipeline.internal_plan(), LayoutOf(planned::Type::TEXT), python_},
                           write, lines.internal_flow())));
  } else {
    const AnySink sink = PlainSink(to);
    if (to.kind == Uri::Kind::kKafka) internal::RefuseLoop(pipeline.internal_plan(), sink);
    dead_letters_.From(lines.WriteTo(sink));
  }
}

void Endpoints::WriteValues(Pipeline& pipeline, const Values& values, const Uri& to) {
  planned::Write write = flags_.WriteOf(to);
  const bool is_registered = write.end().format() == planned::AVRO;
  if (is_registered) {
    write.mutable_end()->set_format(planned::BINARY);
    write.mutable_end()->set_records(true);
    write.clear_key();
  }
  const Values written = is_registered ? ThroughRegistry(values, to, true) : values;
  dead_letters_.From(SinkStage(
      internal::WriteEnd({pipeline.internal_plan(), LayoutOf(planned::Type::ANY), python_}, write,
                         written.internal_flow())));
}

Endpoints::Values Endpoints::ThroughRegistry(const Values& values, const Uri& topic, bool writes) {
  PythonFunction function = internal::EnvironmentOf(python_);
  if (function.base_dir.empty()) {
    function.handler_file = "python/avro_stages.py";
  } else {
    function.module = "headrace._registry";
  }
  function.function = writes ? "BatchEncoder" : "BatchDecoder";
  function.arguments = {flags_.RegistrySettings(topic, writes)};
  return dead_letters_.From(
      TakingObjects(values.MapUsingPython(function)).SetName(writes ? "to-avro" : "from-avro"));
}

Endpoints::Values Endpoints::TakingObjects(const Values& stage) {
  internal::Node& node = stage.internal_flow().node();
  node.python->takes_values = true;
  node.describe = [](const internal::Column& values, size_t row) {
    return internal::ShownText(internal::ReadAny(values[row]));
  };
  return stage;
}

}  // namespace jobs
