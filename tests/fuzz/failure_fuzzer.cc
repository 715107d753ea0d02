// Errors are users' text, and what is made of them goes into messages that must be UTF-8.

#include <cstdlib>
#include <string_view>

#include "format/failure_text.h"
#include "platform/text.h"
#include "simdjson.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace headrace::internal;
  const std::string_view text(data, size);
  const Cause cause = CauseOf(TakeApart(text).cause, 64);
  if (cause.exception.empty() || cause.headline.find('\n') != std::string::npos) std::abort();
  for (const std::string& part : {cause.exception, cause.headline, cause.error}) {
    if (!simdjson::validate_utf8(part)) std::abort();
  }
  const StageFailureParts parts = TakeApart(StageFailure(text, "job", "stage", OnItem(text)));
  if (parts.stage != "stage" || parts.item != ValidUtf8(Shorten(text))) std::abort();
  return 0;
}
