#include <cstdio>

#include "cli/commands.h"
#include "cli/output.h"
#include "fmt/format.h"
#include "member/api/json.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

std::string Letters(uint64_t count) {
  return fmt::format("{} dead letter{}", count, count == 1 ? "" : "s");
}

std::string Indented(std::string_view text) {
  std::string lines;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    lines += "  " + Printable(line) + "\n";
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  return lines;
}

std::string SideEffects(const v1::DeadLettersOutcome& outcome, const std::string& job) {
  std::string text;
  if (outcome.new_dead_letters() > 0) {
    text += fmt::format("Meanwhile the job made {}: see `headrace dead-letters show {}`.\n",
                        Letters(outcome.new_dead_letters()), job);
  }
  if (outcome.late() > 0) {
    text += fmt::format(
        "Meanwhile {}{} item{} came too late: a window that has closed keeps its result.\n",
        outcome.restarted() ? "the job restarted, and about " : "", outcome.late(),
        outcome.late() == 1 ? "" : "s");
  }
  return text;
}

std::string LeftOver(const v1::DeadLettersOutcome& outcome) {
  return fmt::format("{} could not be replayed: {}", Letters(outcome.left()),
                     Printable(outcome.obstacle()));
}

}  // namespace

void ReportReplay(Client& client, const std::string& job) {
  const v1::DeadLettersOutcome outcome = client.AwaitReplay(job);
  fmt::print(stderr, "The replay is done.\n{}{}", SideEffects(outcome, job),
             outcome.left() > 0 ? LeftOver(outcome) + ".\n" : "");
}

void ShowDeadLetters(Client& client, const std::string& job, bool json) {
  const v1::DeadLetterGroups all = client.GroupDeadLetters(job);
  std::vector<std::string> objects;
  for (const v1::DeadLetterGroup& group : all.groups()) objects.push_back(ToJson(group));
  Print(json              ? JsonArray(objects)
        : objects.empty() ? fmt::format("Job '{}' keeps no dead letters.\n", job)
                          : FormatDeadLetters(all.groups()));
}

void ListDeadLetters(Client& client, const v1::DeadLettersRequest& request, bool json) {
  client.ListDeadLetters(request, [&](const v1::DeadLetters& some) {
    std::string text;
    for (const v1::DeadLetter& letter : some.letters()) {
      if (json) {
        text += ToJson(letter) + "\n";
        continue;
      }
      text += fmt::format("{}  {}  stage '{}'\n{}{}", letter.id(), FormatMoment(letter.time()),
                          Printable(letter.stage()), Indented("Item: " + letter.item()),
                          Indented(letter.error()));
      if (!letter.obstacle().empty())
        text += Indented("It cannot be replayed: " + letter.obstacle());
      text += "\n";
    }
    Print(text);
    return true;
  });
}

void TakeDeadLetters(Client& client, const v1::DeadLettersRequest& request, bool discard,
                     bool json) {
  const v1::DeadLettersOutcome outcome =
      discard ? client.DiscardDeadLetters(request) : client.ReplayDeadLetters(request);
  std::string text =
      fmt::format("{} {}.\n", discard ? "Discarded" : "Replayed", Letters(outcome.taken()));
  text += SideEffects(outcome, request.job());
  Print(json ? ToJson(outcome) + "\n" : text);
  if (outcome.left() > 0) throw std::runtime_error(LeftOver(outcome));
  const v1::DeadLetterChoice& choice = request.choice();
  if (outcome.taken() == 0 && (!choice.exception().empty() || !choice.ids().empty())) {
    throw std::runtime_error(fmt::format(
        "no dead letter fits that choice: see `headrace dead-letters show {}`", request.job()));
  }
}

}  // namespace headrace::internal
