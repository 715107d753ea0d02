#pragma once

#include <sstream>

#include "gtest/gtest.h"
#include "rapidcheck.h"

namespace headrace {

// Checks a RapidCheck property, on the same cases in every run.
inline void CheckProperty(int cases, const auto& property) {
  rc::detail::TestParams settings;
  settings.seed = 1;
  settings.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), settings);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

// From `least` to `most`, both included.
inline rc::Gen<int> Between(int least, int most) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

}  // namespace headrace
