// The extension module headrace_worker._link, whose functions _link.pyi describes.

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "call_memory.h"
#include "job_stream.h"
#include "methods.h"
#include "platform/machine.h"
#include "protocol/worker_memory.h"

namespace headrace::internal {
namespace {

// Never destroyed, since the process ends with _exit.
JobStream* stream = nullptr;
CallMemory* memory = nullptr;

Object None() { return Owned(Py_NewRef(Py_None)); }

std::optional<v1::WorkerRequest> NextRequest() {
  v1::WorkerRequest request;
  PyThreadState* thread = PyEval_SaveThread();  // The handler's own threads run meanwhile.
  const bool read = stream->Read(request);
  PyEval_RestoreThread(thread);
  return read ? std::optional(std::move(request)) : std::nullopt;
}

Object TextObject(std::string_view text) {
  return Owned(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

Object Describe(const v1::Handler& spec) {
  const Object types = Owned(PyImport_ImportModule("types"));
  Object described = Owned(PyObject_CallMethod(types.get(), "SimpleNamespace", nullptr));
  const auto set = [&](const char* name, const Object& value) {
    if (PyObject_SetAttrString(described.get(), name, value.get()) != 0) throw PythonError();
  };
  const auto texts = [](const auto& all) {
    return ListOf(all.size(), [&](size_t i) { return TextObject(all[static_cast<int>(i)]); });
  };
  const auto numpy_types = [](const std::vector<ColumnShape>& shapes) {
    return ListOf(shapes.size(), [&](size_t i) { return TextObject(shapes[i].numpy_type); });
  };
  set("module", TextObject(spec.module()));
  set("function", TextObject(spec.function()));
  set("file", TextObject(spec.file()));
  set("style", TextObject(v1::Handler::Style_Name(spec.style())));
  set("takes_values", Owned(PyBool_FromLong(spec.takes_values() ? 1 : 0)));
  set("arguments", texts(spec.arguments()));
  set("retry_on", texts(spec.retry_on()));
  set("input_types", numpy_types(memory->input_shapes()));
  set("output_types", numpy_types(memory->output_shapes()));
  for (const auto& [name, number] : std::initializer_list<std::pair<const char*, uint64_t>>{
           {"protocol", spec.protocol()},
           {"region_bytes", spec.region_bytes()},
           {"concurrency", std::max<uint64_t>(spec.concurrency(), 1)},
           {"min_batch", spec.min_batch()},
           {"timeout_ms", spec.timeout_ms()},
           {"worker", spec.worker()},
           {"workers", spec.workers()},
           {"threads", spec.threads()},
           {"debug", spec.debug()}}) {
    set(name, Owned(PyLong_FromUnsignedLongLong(number)));
  }
  return described;
}

// Under Yama only an ancestor may trace a process, and the profiler is a child of the member.
void AllowProfiler() {
  if (const char* member = std::getenv("HEADRACE_MEMBER_PID"))
    prctl(PR_SET_PTRACER, std::strtoul(member, nullptr, 10), 0UL, 0UL, 0UL);
}

Object Connect(PyObject* /*arguments*/) {
  for (const int descriptor : {kWorkerSocket, kWorkerResults, kWorkerCrashReport, kWorkerInput})
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  KeepFreedMemory();
  AllowProfiler();
  stream = new JobStream();
  const std::optional<v1::WorkerRequest> request = NextRequest();
  if (!request) return None();
  if (request->load().protocol() > kWorkerProtocol) {
    v1::WorkerReply refusal;
    refusal.set_error("the job was built for a newer release of Headrace: upgrade the member");
    stream->Write(std::move(refusal));
    NextRequest();
    return None();
  }
  memory = new CallMemory(request->load());
  return Describe(request->load());
}

Object LendNothing(PyObject* /*arguments*/) {
  memory->input().StopLending();
  return None();
}

Object Receive(PyObject* /*arguments*/) {
  const std::optional<v1::WorkerRequest> request = NextRequest();
  if (!request) return None();
  memory->Begin(*request);
  return Owned(Py_BuildValue("InIO", request->lane(), static_cast<Py_ssize_t>(request->rows()),
                             request->retries(), request->stops_at_failure() ? Py_True : Py_False));
}

Object Read(PyObject* arguments) {
  Py_ssize_t lane = 0;
  Py_ssize_t begin = 0;
  Py_ssize_t end = 0;
  Parse(arguments, "nnn", &lane, &begin, &end);
  return memory->Read(lane, begin, end);
}

Object Write(PyObject* arguments) {
  Py_ssize_t lane = 0;
  PyObject* columns = nullptr;
  Parse(arguments, "nO", &lane, &columns);
  return Owned(PyLong_FromSize_t(memory->Write(lane, columns)));
}

Object FindStrays(PyObject* arguments) {
  PyObject* results = nullptr;
  Parse(arguments, "O!", &PyList_Type, &results);
  std::vector<Py_ssize_t> rows;
  for (Py_ssize_t row = 0, size = PyList_Size(results); row < size; ++row) {
    PyObject* result = ElementOf(results, row);
    if (!PyUnicode_CheckExact(result) && !PyBytes_CheckExact(result) && !PyList_CheckExact(result))
      rows.push_back(row);
  }
  return ListOf(rows.size(), [&](size_t i) { return Owned(PyLong_FromSsize_t(rows[i])); });
}

void ParseGap(PyObject* tuple, v1::Gap& gap) {
  Py_ssize_t begin = 0;
  Py_ssize_t end = 0;
  unsigned tries = 0;
  const char* error = nullptr;
  Py_ssize_t error_bytes = 0;
  int rejected = 0;
  Parse(tuple, "nnIy#p", &begin, &end, &tries, &error, &error_bytes, &rejected);
  gap.set_begin(begin);
  gap.set_end(end);
  gap.set_tries(tries);
  gap.set_error(error, error_bytes);
  gap.set_rejected(rejected != 0);
}

Object Send(PyObject* arguments) {
  const char* error = nullptr;
  Py_ssize_t error_bytes = 0;
  const char* flag_text = nullptr;
  Py_ssize_t cpu_ns = 0;
  Py_ssize_t wall_ns = 0;
  Py_ssize_t rows = 0;
  PyObject* gaps = nullptr;
  PyObject* figures = nullptr;
  Parse(arguments, "y#snnnO!|O!", &error, &error_bytes, &flag_text, &cpu_ns, &wall_ns, &rows,
        &PyList_Type, &gaps, &PyList_Type, &figures);
  const std::string_view flag = flag_text;
  v1::WorkerReply reply;
  reply.set_error(error, error_bytes);
  reply.set_misaligned(flag == "misaligned");
  reply.set_fatal(flag == "fatal");
  reply.set_outage(flag == "outage");
  reply.set_is_async(flag == "is_async");
  reply.set_handler_cpu_ns(cpu_ns);
  reply.set_wall_ns(wall_ns);
  reply.set_result_rows(rows);
  for (Py_ssize_t i = 0; i < PyList_Size(gaps); ++i)
    ParseGap(ElementOf(gaps, i), *reply.add_gaps());
  for (Py_ssize_t i = 0; figures != nullptr && i < PyList_Size(figures); ++i)
    reply.add_step_figures(PyLong_AsUnsignedLongLong(ElementOf(figures, i)));
  memory->input().TakeBack();
  stream->Write(std::move(reply));
  return None();
}

PyObject* NewModule() {
  static std::array methods{Method<Connect>("connect"),
                            Method<LendNothing>("lend_nothing"),
                            Method<Receive>("receive"),
                            Method<Read>("read"),
                            Method<Write>("write"),
                            Method<Send>("send"),
                            Method<FindStrays>("find_strays"),
                            PyMethodDef{}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_link", nullptr, -1, methods.data()};
  PyObject* module = PyModule_Create(&definition);
  if (module == nullptr) return nullptr;
  PyModule_AddIntConstant(module, "CRASH_REPORT", kWorkerCrashReport);
  PyModule_AddIntConstant(module, "STEP_DIGITS", kStepDigits);
  return module;
}

}  // namespace
}  // namespace headrace::internal

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's rule
PyMODINIT_FUNC PyInit__link() { return headrace::internal::NewModule(); }
