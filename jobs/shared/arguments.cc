#include "shared/arguments.h"

#include <algorithm>
#include <cstdlib>

#include "CLI/CLI.hpp"
#include "fmt/format.h"

namespace jobs {

struct Arguments::Parser {
  CLI::Option* Add(const std::string& name, auto& value, const std::string& help) {
    const size_t space = name.find(' ');
    CLI::Option* option = app.add_option(name.substr(0, space), value, help);
    if (value != std::remove_cvref_t<decltype(value)>()) option->capture_default_str();
    return option->type_name(name.substr(space + 1));
  }

  CLI::App app;
};

namespace {

CLI::Validator Between(double least, double most) {
  const auto check = [=](const std::string& text) {
    double value = 0;
    const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    if (fits) return std::string();
    return most > 1e18 ? fmt::format("{} is not a number of at least {}", text, least)
                       : fmt::format("{} is not a number from {} to {}", text, least, most);
  };
  return {check, ""};
}

// So that no list of processes shows it.
void HidePassword(char* argument) {
  const std::string_view text = argument;
  const size_t user = text.find("://");
  if (user == std::string_view::npos) return;
  const auto hide = [&](size_t begin, size_t end) {
    if (begin < end) std::fill(argument + begin, argument + std::min(end, text.size()), '*');
  };
  if (const size_t at = text.rfind('@'); at != std::string_view::npos)
    hide(std::min(text.find(':', user + 1), at) + 1, at);
  constexpr std::string_view kParameter = "password=";
  for (size_t at = user; (at = text.find(kParameter, at)) != std::string_view::npos; ++at)
    hide(at + kParameter.size(), text.find('&', at));
}

}  // namespace

Arguments::Arguments(const std::string& job, const std::string& description)
    : parser_(std::make_unique<Parser>()) {
  parser_->app.name(job)->description(description);
}

Arguments::~Arguments() = default;

void Arguments::Option(const std::string& name, std::string& value, const std::string& help) {
  parser_->Add(name, value, help);
}

void Arguments::Option(const std::string& name, uint64_t& value, const std::string& help,
                       uint64_t least, uint64_t most) {
  parser_->Add(name, value, help)
      ->check(Between(static_cast<double>(least), static_cast<double>(most)));
}

void Arguments::Option(const std::string& name, double& value, const std::string& help,
                       double least, double most) {
  parser_->Add(name, value, help)->check(Between(least, most));
}

void Arguments::Option(const std::string& name, std::vector<std::string>& values,
                       const std::string& help) {
  // One by one, since CLI11 would take a value such as "[1,2]" for a list.
  const size_t space = name.find(' ');
  parser_->app
      .add_option_function<std::string>(
          name.substr(0, space), [&values](const std::string& value) { values.push_back(value); },
          help)
      ->trigger_on_parse()
      ->type_name(name.substr(space + 1));
}

void Arguments::Size(const std::string& name, uint64_t& value, const std::string& help) {
  parser_->Add(name, value, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->check(Between(0, INT64_MAX));
}

void Arguments::Flag(const std::string& name, bool& value, const std::string& help) {
  parser_->app.add_flag(name, value, help);
}

void Arguments::Required(const std::string& name, std::string& value, const std::string& help) {
  parser_->Add(name, value, help)->required();
}

void Arguments::Rest(const std::string& name, std::vector<std::string>& values,
                     const std::string& help) {
  parser_->app.add_option(name, values, help)->required()->type_name("");
}

void Arguments::Parse(int argc, char** argv) {
  try {
    parser_->app.parse(argc, argv);
    std::for_each(argv, argv + argc, HidePassword);
  } catch (const CLI::Success& asked) {
    std::exit(parser_->app.exit(asked));
  } catch (const CLI::ParseError& error) {
    Refuse(error.what());
  }
}

void Arguments::Refuse(const std::string& problem) const {
  fmt::print(stderr, "{0}: {1}: see `headrace run {0} --help`\n", parser_->app.get_name(), problem);
  std::exit(2);
}

bool Arguments::Given(const std::string& flag) const { return parser_->app.count(flag) > 0; }

}  // namespace jobs
