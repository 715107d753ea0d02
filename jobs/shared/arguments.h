// A job's command line. It wraps CLI11, which would add much to the compile time of every job.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace jobs {

class Arguments {
 public:
  Arguments(const std::string& job, const std::string& description);
  ~Arguments();

  // A value that is set beforehand is the default. `name` is as in "--workers N".
  void Option(const std::string& name, std::string& value, const std::string& help);
  void Option(const std::string& name, uint64_t& value, const std::string& help, uint64_t least = 0,
              uint64_t most = INT64_MAX);
  void Option(const std::string& name, double& value, const std::string& help, double least,
              double most);
  // A number of bytes, which may have a unit such as MB.
  void Size(const std::string& name, uint64_t& value, const std::string& help);
  // May be given several times.
  void Option(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void Flag(const std::string& name, bool& value, const std::string& help);
  void Required(const std::string& name, std::string& value, const std::string& help);
  void Rest(const std::string& name, std::vector<std::string>& values, const std::string& help);

  // These exit: after --help with status 0, and for wrong usage with a line and status 2.
  void Parse(int argc, char** argv);
  [[noreturn]] void Refuse(const std::string& problem) const;

  bool Given(const std::string& flag) const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace jobs
