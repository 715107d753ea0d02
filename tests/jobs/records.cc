// Reads each kind of input that python-map cannot, and publishes it to the topic "out".

#include <array>

#include "headrace/kafka.h"
#include "shared/endpoints.h"

namespace {

struct Payment {
  static constexpr std::array kFieldNames = {"name", "amount", "time"};
  std::string name;
  double amount = 0;
  headrace::Timestamp time;
};

}  // namespace

int main(int argc, char** argv) {
  using namespace headrace;
  std::string csv;
  std::string json;
  std::string time_format;
  std::string brokers;
  uint64_t port = 0;
  bool decimal_comma = false;
  bool dead_letters = false;
  sources::FileOptions files;
  jobs::Arguments arguments("records",
                            "Publishes the fields name, amount and time of each record.");
  arguments.Option("--csv PATH", csv, "");
  arguments.Option("--json PATH", json, "");
  arguments.Option("--tcp PORT", port, "Lines from loopback", 1, UINT16_MAX);
  arguments.Option("--kafka HOST:PORT", brokers, "Copies whole records from 'from' to 'to'");
  arguments.Option("--time-format FORMAT", time_format, "");
  arguments.Flag("--decimal-comma", decimal_comma, "");
  arguments.Flag("--watch", files.watch, "");
  arguments.Flag("--dead-letters", dead_letters, "To the topic 'dead'");
  arguments.Parse(argc, argv);

  const auto parse = [=](const Record& record) {
    return Payment{record.Text("name"), record.Number("amount"), record.Time("time", time_format)};
  };
  Pipeline pipeline("Records");
  const auto publish = [&](const auto& source) {
    const auto items = pipeline.ReadFrom(source);
    (dead_letters ? items.DeadLettersTo(sinks::Topic("dead")) : items).WriteTo(sinks::Topic("out"));
  };
  if (!csv.empty())
    publish(sources::Csv(csv, {{"name", "amount", "time"}, decimal_comma}, parse, files));
  if (!json.empty()) publish(sources::JsonLines(json, parse, files));
  if (port != 0) publish(sources::TcpLines("127.0.0.1", static_cast<uint16_t>(port)));
  if (!brokers.empty()) {
    pipeline.ReadFrom(sources::Kafka({brokers, "from"}, StartFrom::kOldest))
        .WriteTo(sinks::Kafka({brokers, "to"}));
  }
  return RunJob(std::move(pipeline), argc, argv);
}
