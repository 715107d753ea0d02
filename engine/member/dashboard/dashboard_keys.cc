#include "member/dashboard/dashboard_keys.h"

#include <fcntl.h>
#include <openssl/hmac.h>

#include <array>
#include <span>
#include <sstream>

#include "fmt/format.h"
#include "platform/descriptor.h"
#include "platform/machine.h"

namespace headrace::internal {
namespace {

constexpr size_t kSecretDigits = 64;

std::string TokenFor(const std::string& secret, const std::string& purpose) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(purpose.data()), purpose.size(), digest.data(),
           nullptr) == nullptr)
    throw std::runtime_error("OpenSSL cannot make the dashboard's tokens");
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(16), ""));
}

}  // namespace

DashboardKeys::DashboardKeys(const std::filesystem::path& home, const std::string& api_token)
    : file_(home / "dashboard") {
  uint16_t port = 0;
  std::istringstream(ReadFile(file_).value_or("")) >> secret_ >> port;
  port_ = port;
  if (secret_.size() != kSecretDigits) secret_ = RandomHex(kSecretDigits);
  reading_token_ = api_token.empty() ? TokenFor(secret_, "read") : api_token;
  acting_token_ = TokenFor(secret_, "act " + api_token);
}

void DashboardKeys::Save(int port) const {
  const auto file = Descriptor::Open(file_, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (file.ok()) file->Write(fmt::format("{} {}\n", secret_, port)).IgnoreError();
}

}  // namespace headrace::internal
