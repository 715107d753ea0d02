// What the three Pi jobs share: their flags, their input and their tally.
#pragma once

#include <cstdint>
#include <string>

#include "headrace/headrace.h"
#include "shared/endpoints.h"
#include "shared/random_points.h"

namespace jobs {

struct Tally {
  double Estimate() const { return 4.0 * static_cast<double>(inside) / static_cast<double>(all); }

  int64_t inside = 0;
  int64_t all = 0;
};

class PiJob {
 public:
  // `name` is the job's, and its Python module's.
  PiJob(const std::string& name, const std::string& description, int argc, char** argv);

  // The points, spread over a cluster's members: as numbers, or as "x,y".
  headrace::Stream<Point> ReadPoints(headrace::Pipeline& pipeline) const;
  headrace::Stream<std::string> ReadText(headrace::Pipeline& pipeline) const;

  headrace::PythonFunction Python(const std::string& function) const;
  size_t workers() const { return workers_; }
  headrace::Duration window() const;

 private:
  bool SourceIsText() const;

  std::string name_;
  Arguments arguments_;
  Endpoints endpoints_{arguments_};
  Uri from_;
  std::string base_dir_ = "python";
  uint64_t workers_ = 0;
  uint64_t max_batch_ = headrace::PythonFunction().max_batch;
  uint64_t seed_ = 1;
  double window_seconds_ = 5;
};

}  // namespace jobs
