#pragma once

#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "cli/submission.h"
#include "fmt/format.h"

namespace headrace::internal {

// A case for the command and for each below it, with the words that may follow.
inline std::string CompletionCases(const CLI::App& command, const std::string& path) {
  std::vector<std::string> words;
  std::string below;
  for (const CLI::App* next : command.get_subcommands({})) {
    words.push_back(next->get_name());
    below += CompletionCases(*next, path + " " + next->get_name());
  }
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
    if (option->get_name() == "JOB") words.push_back(fmt::to_string(fmt::join(ShippedJobs(), " ")));
    if (option->get_name().starts_with("NAME-OR-ID")) words.emplace_back("$(_headrace_jobs)");
  }
  return fmt::format("{}    \"{} \"*) words=\"{}\" ;;\n", below, path, fmt::join(words, " "));
}

// For Bash, and for Zsh after `bashcompinit`.
inline std::string CompletionScript(const CLI::App& app) {
  return fmt::format(
      R"script(_headrace_jobs() {{ headrace list-jobs -a 2>/dev/null | awk 'NR > 1 {{ print $2 }}'; }}
_headrace() {{
  local words
  case "headrace ${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _headrace headrace
)script",
      CompletionCases(app, "headrace"));
}

}  // namespace headrace::internal
