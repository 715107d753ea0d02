#include "format/failure_text.h"

#include <gtest/gtest.h>

namespace headrace::internal {
namespace {

TEST(FailureText, FindsTheExceptionAndItsHeadline) {
  const std::string frames =
      "Traceback (most recent call last):\n  File \"a.py\", line 3\n    x()\n";
  const std::vector<std::array<std::string, 3>> cases = {
      {frames + "KeyError: 'a'", "KeyError", "KeyError: 'a'"},
      {frames + "ValueError: first\nsecond: line", "ValueError", "ValueError: first"},
      {frames + "pkg.errors.bad", "pkg.errors.bad", "pkg.errors.bad"},
      {frames +
           "KeyError: 1\n\nDuring handling of the above exception, another exception "
           "occurred:\n\n" +
           frames + "OSError: gone",
       "OSError", "OSError: gone"},
      {"  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 3\n"
       "  | ExceptionGroup: two (2 sub-exceptions)\n  +-+---- 1 ----",
       "ExceptionGroup", "ExceptionGroup: two (2 sub-exceptions)"},
      {"job.py, line 7: AssertionError\n    assert n", "AssertionError", "AssertionError"},
      {"/in.csv, line 12: the field 'n' is \"x \\\" 7\", not 1 number",
       "the field 'n' is …, not … number", R"(the field 'n' is "x \" 7", not 1 number)"},
      {"clicks, partition 0, offset 9: the text is not UTF-8", "the text is not UTF-8",
       "the text is not UTF-8"},
      {"", "no message", ""},
  };
  for (const auto& [error, exception, headline] : cases) {
    const Cause cause = CauseOf(error, 1000);
    EXPECT_EQ(cause.exception, exception);
    EXPECT_EQ(cause.headline, headline);
    EXPECT_EQ(cause.error, error);
  }
}

TEST(FailureText, ALongErrorKeepsBothEnds) {
  EXPECT_EQ(CauseOf("start" + std::string(5000, '.') + "end", 10).error, "start\n…\n..end");
}

TEST(FailureText, AJobsErrorComesApartAgain) {
  const std::string item = "it's \"odd\"\nJob 'x' failed in stage 'y'";
  const StageFailureParts parts = TakeApart(
      StageFailure("Error: a\nb", "job", "o'clock", OnItem(item)) + "\nIts state is kept.");
  EXPECT_EQ(parts.cause, "Error: a\nb");
  EXPECT_EQ(parts.stage, "o'clock");
  EXPECT_EQ(parts.item, item);
  EXPECT_EQ(TakeApart("the process was killed").cause, "the process was killed");
}

}  // namespace
}  // namespace headrace::internal
