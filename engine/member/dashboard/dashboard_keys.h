// What lets an open page outlast a restart of its member: the port, and the source of its tokens.
#pragma once

#include <filesystem>
#include <string>

namespace headrace::internal {

class DashboardKeys {
 public:
  // Reads them from the home, or makes new ones. `api_token` is empty if the member has none.
  DashboardKeys(const std::filesystem::path& home, const std::string& api_token);

  const std::string& reading_token() const { return reading_token_; }
  // It changes with the API's token, whose holders can ask for it.
  const std::string& acting_token() const { return acting_token_; }

  // Zero if there was none.
  int last_port() const { return port_; }
  // On a full disk, the page only loses its member.
  void Save(int port) const;

 private:
  std::filesystem::path file_;
  std::string secret_;
  int port_ = 0;
  std::string reading_token_;
  std::string acting_token_;
};

}  // namespace headrace::internal
