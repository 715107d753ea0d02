// A test or a map-reduce runs Python with no member to say where the worker is, so the build of the
// program says it.
#pragma once

namespace headrace::internal {

bool SetDefaultLibexec(const char* folder);

#ifdef HEADRACE_LIBEXEC_FOLDER
inline const bool kHasDefaultLibexec = SetDefaultLibexec(HEADRACE_LIBEXEC_FOLDER);
#endif

}  // namespace headrace::internal
