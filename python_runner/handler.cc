#include "handler.h"

#include <algorithm>
#include <ctime>
#include <string>
#include <utility>

#include "fmt/format.h"
#include "headrace/internal/wire.h"
#include "pybind11/numpy.h"

namespace headrace::internal {
namespace {

namespace py = pybind11;

std::chrono::nanoseconds ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

py::object Steal(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

const char* TypeName(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

std::span<PyObject*> Elements(const py::object& sequence) {
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}

py::dtype NumPyType(const std::string& type) {
  return py::dtype(type == "bool" ? "?" : type[0] + std::to_string(ColumnWidth(type)));
}

class StringReader {
 public:
  StringReader(RegionCursor& in, size_t rows)
      : offsets_(in.Offsets(rows)), data_(in.Take(offsets_.back())) {}
  std::string_view operator[](size_t row) const {
    return {data_ + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }

 private:
  std::span<uint64_t> offsets_;
  const char* data_;
};

// Writes a column of strings, each being whatever `append(row)` appends to `out`.
template <typename Append>
void WriteStrings(RegionCursor& out, size_t rows, Append append) {
  const std::span<uint64_t> offsets = out.Offsets(rows);
  const size_t start = out.used();
  offsets[0] = 0;
  for (size_t row = 0; row < rows; ++row) {
    append(row);
    offsets[row + 1] = out.used() - start;
  }
}

}  // namespace

Handler::Handler(v1::Handler spec, const py::module_& support)
    : spec_(std::move(spec)),
      name_(spec_.module() + "." + spec_.function()),
      takes_text_(spec_.input_types(0) == "str"),
      returns_text_(spec_.output_types(0) == "str") {
  if (spec_.protocol() > kWorkerProtocol) {
    throw std::runtime_error(
        "the job was built for a newer release of Headrace: upgrade the member");
  }
  for (size_t lane = 0; lane < kLanes; ++lane) {
    inputs_.emplace_back(InputRegion(lane), spec_.region_bytes());
    outputs_.push_back(MapRegion(OutputRegion(lane), spec_.region_bytes()));
  }
  function_ = support.attr("load")(spec_.module(), py::bytes(spec_.file()), spec_.function());
  if (spec_.style() == v1::Handler::KEYED) function_ = support.attr("keyed")(function_, name_);
  if (spec_.style() == v1::Handler::FLAT_MAP) function_ = support.attr("flat")(function_);
  if (ColumnWidth(spec_.input_types(0)) > 0) {
    py::list types;
    for (const std::string& type : spec_.output_types()) types.append(NumPyType(type));
    function_ = support.attr("columnar")(function_, name_, types);
  }
}

template <typename Function>
auto Handler::Timed(Function function) {
  const std::chrono::nanoseconds start = ThreadCpuTime();
  auto result = function();
  cpu_ += ThreadCpuTime() - start;
  return result;
}

void Handler::Call(size_t lane, size_t rows) {
  lane_ = lane;
  RegionCursor in(inputs_.at(lane).bytes());
  RegionCursor out(outputs_.at(lane));
  switch (spec_.style()) {
    case v1::Handler::COLUMNS:
    case v1::Handler::REDUCE_COLUMNS:
      CallWithColumns(rows, in, out);
      break;
    case v1::Handler::KEYED:
      CallForEachKey(rows, in, out);
      break;
    case v1::Handler::WHOLE_LIST:
      CallForEachList(rows, in, out);
      break;
    default:
      CallWithList(rows, in, out);
  }
}

std::chrono::nanoseconds Handler::FinishCall() {
  inputs_.at(lane_).Detach(input_bytes_);
  return std::exchange(cpu_, {});
}

py::object Handler::ToPython(std::string_view item) const {
  const auto size = static_cast<Py_ssize_t>(item.size());
  return Steal(takes_text_ ? PyUnicode_DecodeUTF8(item.data(), size, nullptr)
                           : PyBytes_FromStringAndSize(item.data(), size));
}

py::list Handler::ToList(std::string_view packed) const {
  py::list items;
  while (!packed.empty()) items.append(ToPython(TakeString(packed)));
  return items;
}

std::string_view Handler::BytesOf(py::handle result) const {
  PyObject* object = result.ptr();
  if (PyUnicode_Check(object)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object, &size);
    if (text == nullptr) throw py::error_already_set();
    return {text, static_cast<size_t>(size)};
  }
  if (!PyBytes_Check(object)) {
    throw std::runtime_error(fmt::format(
        "{} returned a result of type {}, but each must be str or bytes", name_, TypeName(result)));
  }
  if (returns_text_) Steal(PyUnicode_FromEncodedObject(object, "utf-8", nullptr));
  return {PyBytes_AS_STRING(object), static_cast<size_t>(PyBytes_GET_SIZE(object))};
}

py::object Handler::ToSequence(const py::object& results, const char* expected) const {
  if (results.is_none()) {
    throw std::runtime_error(
        fmt::format("{} returned None instead of {}: is a `return` missing?", name_, expected));
  }
  if (PyList_CheckExact(results.ptr())) return results;
  if (PyUnicode_Check(results.ptr()) || PyBytes_Check(results.ptr()) ||
      !py::isinstance<py::iterable>(results)) {
    throw std::runtime_error(
        fmt::format("{} returned the type {} instead of {}", name_, TypeName(results), expected));
  }
  return Steal(PySequence_List(results.ptr()));
}

void Handler::AppendList(const py::object& results, RegionCursor& out) const {
  const py::object sequence = ToSequence(results, "a list or other iterable for an item");
  for (PyObject* result : Elements(sequence)) {
    const std::string_view bytes = BytesOf(result);
    std::string length;
    PutVarint(bytes.size(), length);
    out.Append(length);
    out.Append(bytes);
  }
}

void Handler::CheckLength(size_t results, size_t items) const {
  if (results == items) return;
  throw MisalignedResults(fmt::format(
      "{} returned the wrong length: {} for a list of {}, where each item needs one result", name_,
      results, items));
}

void Handler::CallWithList(size_t rows, RegionCursor& in, RegionCursor& out) {
  const StringReader column(in, rows);
  const py::list items(rows);
  for (size_t row = 0; row < rows; ++row) {
    PyList_SET_ITEM(items.ptr(), static_cast<Py_ssize_t>(row),
                    ToPython(column[row]).release().ptr());
  }
  const py::object sequence =
      Timed([&] { return ToSequence(function_(items), "a list or other iterable"); });
  CheckLength(Elements(sequence).size(), rows);
  if (spec_.style() == v1::Handler::FLAT_MAP) {
    // A copy, since the generators that run meanwhile could change a list.
    const py::tuple lists(sequence);
    WriteStrings(out, rows, [&](size_t row) { AppendList(lists[row], out); });
  } else {
    const std::span<PyObject*> results = Elements(sequence);
    WriteStrings(out, rows, [&](size_t row) { out.Append(BytesOf(results[row])); });
  }
}

void Handler::CallWithColumns(size_t rows, RegionCursor& in, RegionCursor& out) {
  py::list arguments;
  for (const std::string& type : spec_.input_types()) {
    const char* data = in.Column(rows * ColumnWidth(type));
    // This pybind11 reads an element's size wrongly under NumPy 2, so it is never asked for one.
    arguments.append(
        py::array(NumPyType(type), {rows}, {ColumnWidth(type)}, data, inputs_[lane_].owner()));
  }
  input_bytes_ = in.used();
  for (const py::handle result : Timed([&] { return py::list(function_(*arguments)); })) {
    const auto array = result.cast<py::array>();
    const auto size = static_cast<size_t>(array.size());
    if (spec_.style() == v1::Handler::COLUMNS) {
      CheckLength(size, rows);
    } else if (size != 1) {
      throw MisalignedResults(fmt::format(
          "{} returned {} values for a field, but must reduce its batch to one", name_, size));
    }
    const auto bytes = result.attr("nbytes").cast<size_t>();
    std::memcpy(out.Column(bytes), array.data(), bytes);
  }
}

void Handler::CallForEachKey(size_t rows, RegionCursor& in, RegionCursor& out) {
  const StringReader keys(in, rows);
  const StringReader states(in, rows);
  const StringReader lists(in, rows);
  py::list groups;
  for (size_t row = 0; row < rows; ++row) {
    groups.append(py::make_tuple(py::bytes(keys[row]), py::bytes(states[row]), ToList(lists[row])));
  }
  const py::tuple answers = Timed([&] { return function_(groups); });
  const py::list results = answers[0];
  const py::list new_states = answers[1];
  WriteStrings(out, rows, [&](size_t row) { AppendList(results[row], out); });
  WriteStrings(out, rows, [&](size_t row) { out.Append(new_states[row].cast<py::bytes>()); });
}

void Handler::CallForEachList(size_t rows, RegionCursor& in, RegionCursor& out) {
  const StringReader lists(in, rows);
  WriteStrings(out, rows, [&](size_t row) {
    const py::object result = Timed([&] { return function_(ToList(lists[row])); });
    if (!result.is_none()) out.Append(BytesOf(result));
  });
}

}  // namespace headrace::internal
