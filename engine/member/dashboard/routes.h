// What the dashboard's routes answer, apart from who may ask.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "member/api/front.h"

namespace headrace::internal {

struct Asking {
  // The first of that name, or nothing.
  std::string Parameter(const std::string& key) const {
    const auto found = parameters.lower_bound(key);
    return found == parameters.end() || found->first != key ? "" : found->second;
  }

  std::string name;  // What the path's group matches.
  const std::multimap<std::string, std::string>& parameters;
  bool may_act = false;
  std::function<bool()> is_abandoned;
};

struct Route {
  std::string path;  // A regular expression.
  std::function<absl::StatusOr<std::string>(const Asking&)> answer;
  const char* type = "application/json";
};

std::vector<Route> ReadingRoutes(Front& front);
std::vector<Route> ActingRoutes(Front& front);

}  // namespace headrace::internal
