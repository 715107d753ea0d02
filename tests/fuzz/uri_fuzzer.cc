#include <cstdlib>
#include <string_view>

#include "shared/uri.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view text(data, size);
  const std::optional<jobs::Uri> uri = jobs::Uri::Parse(text);
  if (uri && (uri->name.empty() || !text.ends_with(uri->name))) std::abort();
  return 0;
}
