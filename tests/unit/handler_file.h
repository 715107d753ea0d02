#pragma once

#include <fstream>

#include "headrace/python.h"
#include "platform/status.h"
#include "platform/temporary_directory.h"

namespace headrace {

// Python source that defines `handle`, in a file that lasts as long as this object.
class HandlerFile {
 public:
  explicit HandlerFile(const std::string& source) {
    std::ofstream(function.handler_file) << source;
  }

 private:
  std::unique_ptr<internal::TemporaryDirectory> folder_ =
      internal::OrThrow(internal::TemporaryDirectory::Create());

 public:
  PythonFunction function{.handler_file = folder_->path() / "handler.py", .function = "handle"};
};

}  // namespace headrace
