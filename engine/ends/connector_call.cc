#include "ends/connector_call.h"

#include "fmt/format.h"
#include "google/protobuf/util/json_util.h"
#include "operators/persist.h"
#include "python/call_columns.h"
#include "python/worker_pool.h"
#include "rows/field.h"

namespace headrace::internal {
namespace {

constexpr size_t kMaxExchangeBytes = size_t{256} << 20;

}  // namespace

PythonFunction EnvironmentOf(const PythonFunction& function) {
  return {.base_dir = function.base_dir,
          .module = function.module,
          .handler_file = function.handler_file,
          .environment = function.environment,
          .env_file = function.env_file,
          .secrets = function.secrets,
          .python = function.python};
}

PythonStage ConnectorStage(const EndBuild& build, planned::Node node, const Layout& layout) {
  const planned::End& end = node.has_read() ? node.read().end() : node.write().end();
  const std::string rows = "[" + TupleName(layout.TypeNames(), {}) + "]";
  PythonStage stage{
      .function = EnvironmentOf(build.python),
      .style = PythonStyle::kConnector,
      .input = &(node.has_read() ? TupleOf({"bytes"}) : TupleOf({"bytes", rows})),
      .output = &(node.has_read() ? TupleOf({"bytes", rows, "[bytes]"}) : TupleOf({"bytes"})),
      .workers = std::max(end.workers(), 1U)};
  PythonFunction& function = stage.function;
  if (!build.folder.empty()) function.arguments = build.python.arguments;
  function.max_batch = 1;
  function.max_item_bytes = kMaxExchangeBytes;
  // A file of any size is finished in one call.
  if (end.kind() != planned::End::CONNECTOR) function.timeout = {};

  *node.mutable_layout() = layout.message();
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = options.preserve_proto_field_names = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(node, &json, options).ok())
    throw std::invalid_argument("a path or a name is not UTF-8");
  function.arguments.insert(function.arguments.begin(), std::move(json));
  return stage;
}

ConnectorCall::ConnectorCall(WorkerPool& pool, size_t instance, Request request,
                             std::function<void()> waker)
    : pool_(pool) {
  Submit(instance, request, Column(TupleOf({"bytes"})), std::move(waker));
}

ConnectorCall::ConnectorCall(Host& host, Request request, const Column& rows) : pool_(host.pool()) {
  Column input(*host.info().node.python->input);
  Column& lists = input.parts[1];
  if (rows.rows > 0) lists.parts[0].parts.assign(ColumnsIn(rows).begin(), ColumnsIn(rows).end());
  lists.parts[0].rows = rows.rows;
  lists.offsets.Add<uint64_t>(rows.rows);
  lists.rows = 1;
  Submit(host.info().instance, request, std::move(input), {});
}

void ConnectorCall::Submit(size_t instance, Request request, Column input,
                           std::function<void()> waker) {
  std::string entries;
  for (const auto& [name, value] : request) PutEntry(name, value, entries);
  AddCell(input.parts[0], planned::Type::ANY, {.tag = Any::Tag::kDict, .bytes = entries});
  input.rows = 1;
  ticket_->input = std::move(input);
  ticket_->worker = instance % pool_.size();
  ticket_->waker = waker ? std::move(waker) : [changes = changes_] { changes->Notify(); };
  pool_.Submit(ticket_);
}

ConnectorCall::~ConnectorCall() { ticket_->done = true; }

bool ConnectorCall::IsAnswered() const {
  if (ticket_->done) {
    if (ticket_->failures.empty()) return true;
    const std::string& error = ticket_->failures[0].error;
    if (error.find("the stage's max_item_bytes") == std::string::npos)
      throw std::runtime_error(error);
    throw std::runtime_error(
        fmt::format("what a source yields at once, and what a sink takes in one commit, may have "
                    "at most {} MiB: "
                    "yield fewer items, or make them smaller",
                    kMaxExchangeBytes >> 20));
  }
  const absl::Status status = pool_.status();
  if (absl::IsCancelled(status)) OrThrow(status);
  if (!status.ok()) throw std::runtime_error(MessageOf(status));
  return false;
}

bool ConnectorCall::Await(Duration patience) const {
  const auto start = std::chrono::steady_clock::now();
  for (uint64_t seen = 0; !IsAnswered(); changes_->Wait(seen, Duration(50))) {
    if (std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start) > patience)
      return false;
  }
  return true;
}

void ConnectorCall::Await(const Host& host) const {
  while (!Await(Duration(20))) CheckStillWanted(host);
}

Any ConnectorCall::Field(std::string_view name) const {
  return FindField(ReadAny(ticket_->results.at(0).results.parts[0][0]), name).value_or(Any());
}

std::optional<std::string> ConnectorCall::Bytes(std::string_view name) const {
  const Any value = Field(name);
  return value.is_null() ? std::nullopt : std::optional<std::string>(value.bytes);
}

std::vector<std::string> ConnectorCall::Texts(std::string_view name) const {
  std::vector<std::string> texts;
  for (std::string_view rest = Field(name).bytes; !rest.empty();)
    texts.emplace_back(TakeAny(rest).bytes);
  return texts;
}

}  // namespace headrace::internal
