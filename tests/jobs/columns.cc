#include <tuple>

#include "headrace/headrace.h"
#include "shared/arguments.h"

int main(int argc, char** argv) {
  using namespace headrace;
  using Row = std::tuple<int64_t, double>;
  uint64_t count = 0;
  std::string handler;
  bool reduce = false;
  jobs::Arguments arguments("columns", "Passes the rows (n, n / 2) to handle(n, half).");
  arguments.Option("--count N", count, "Rows");
  arguments.Required("--handler FILE", handler, "Returns int64 and float64");
  arguments.Flag("--reduce", reduce, "It returns two numbers, not two arrays");
  arguments.Parse(argc, argv);

  const PythonFunction function{.handler_file = handler, .function = "handle"};
  Pipeline pipeline("Columns");
  const Stream<Row> rows = pipeline.ReadFrom(sources::Generator(
      [](uint64_t n) { return Row(n, static_cast<double>(n) / 2); }, {.count = count}));
  (reduce ? rows.ReduceColumnsUsingPython<Row>(function)
          : rows.MapColumnsUsingPython<Row>(function))
      .WriteTo(sinks::Topic("out"));
  return RunJob(std::move(pipeline), argc, argv);
}
