// The command line's grammar. commands.h has what the commands do.

#include <csignal>
#include <cstdio>

#include "CLI/CLI.hpp"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/output.h"
#include "cli/python_script.h"
#include "fmt/format.h"
#include "format/scalar_text.h"
#include "kafka/properties.h"
#include "platform/machine.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

namespace fs = std::filesystem;

// Less is more likely a forgotten unit.
constexpr uint64_t kLeastStateMemory = 1'000'000;

fs::path HomeFolder() {
  if (const std::string home = EnvironmentVariable("HEADRACE_HOME"); !home.empty()) return home;
  const fs::path data = EnvironmentVariable("XDG_DATA_HOME");
  return (data.empty() ? fs::path(EnvironmentVariable("HOME")) / ".local/share" : data) /
         "headrace";
}

class CommandLine {
 public:
  CommandLine(int argc, char** argv) {
    start_.command_line.assign(argv, argv + argc);
    unparsed_.assign(start_.command_line.rbegin(), start_.command_line.rend() - 1);
    app_.set_version_flag("--version", "headrace " HEADRACE_VERSION);
    app_.require_subcommand(0, 1)->fallthrough();
    app_.add_option("--target", target_.address, "A remote member, in place of $HEADRACE_HOME's")
        ->type_name("HOST:PORT");
    AddTokenFile(app_, "Holds the remote member's token; or set $HEADRACE_TOKEN");
    app_.add_option("--tls-ca", target_.authority, "Certificates that vouch for the remote member")
        ->type_name("FILE");
    app_.footer("Try `headrace demo`. Exit status: 0 success, 1 failure, 2 wrong usage.");
    AddRunning();
    AddMembers();
    AddJobs();
    AddDeadLetters();
    AddSnapshots();
    AddTopics();
    AddMaps();
    AddTools();
  }

  int Execute() {
    try {
      app_.parse(unparsed_);
    } catch (const CLI::Success& asked) {
      return app_.exit(asked);
    } catch (const CLI::ParseError& error) {
      const std::string command =
          app_.get_subcommands().empty() ? "" : app_.get_subcommands()[0]->get_name() + " ";
      fmt::print(stderr, "headrace: {}: see `headrace {}--help`\n", error.what(), command);
      return kExitUsage;
    }
    if (!action_) {
      fmt::print(stderr, "{}", app_.help());
      return kExitUsage;
    }
    RunIfScript(start_.command_line, job_.command);
    if (!job_.command.empty()) EndWithScript();
    target_.token = Trim(token_file_.empty() ? EnvironmentVariable("HEADRACE_TOKEN")
                                             : OrThrow(ReadFile(token_file_)));
    action_();
    return 0;
  }

 private:
  using Action = std::function<void()>;

  CLI::App& Add(CLI::App& parent, const char* name, const char* help, const Action& action) {
    CLI::App& command = *parent.add_subcommand(name, help)->group(group_);
    if (action) command.callback([=, this] { action_ = action; });
    if (!action) command.require_subcommand(1);
    return command;
  }
  CLI::App& Add(const char* name, const char* help, const Action& action) {
    return Add(app_, name, help, action);
  }
  static CLI::App& Takes(CLI::App& command, const char* name, std::string& value) {
    command.add_option(name, value)->required()->type_name("");
    return command;
  }
  CLI::App& WithJson(CLI::App& command) {
    command.add_flag("--json", json_, "Print JSON");
    return command;
  }
  void AddTokenFile(CLI::App& command, const char* help) {
    command.add_option("--token-file", token_file_, help)->type_name("FILE");
  }
  Client& client() { return client_.emplace(target_); }

  void AddJobOptions(CLI::App& command) {
    v1::JobSpec& spec = job_.spec;
    command
        .add_option_function<std::string>(
            "--guarantee", [&](const auto& which) { spec.set_at_least_once(which[0] == 'a'); },
            "at-least-once publishes without waiting for a commit")
        ->check(CLI::IsMember({"exactly-once", "at-least-once"}));
    command
        .add_option_function<uint32_t>(
            "--slots", [&](uint32_t slots) { spec.set_slots(slots); },
            "How many parts keyed work is divided into (default 8)")
        ->check(CLI::Range(1, 1024));
    command
        .add_option_function<uint32_t>(
            "--commit-interval", [&](uint32_t time) { spec.set_commit_interval_ms(time); },
            "Milliseconds between commits (default 200)")
        ->check(CLI::Range(1, 3'600'000));
    command
        .add_option_function<uint64_t>(
            "--state-memory", [&](uint64_t bytes) { spec.set_state_memory(bytes); },
            "What it holds of its keys' state on a member, such as 500MB (default a quarter of "
            "the memory)")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->check([](const std::string& bytes) {
          return ParseNumber<uint64_t>(bytes) >= kLeastStateMemory ? "" : "it must be at least 1MB";
        })
        ->type_name("BYTES");
    // CLI11 would split an argument such as [1,2], so they are taken as it meets the first.
    const auto take_the_rest = [this](const std::string& /*argument*/) {
      if (job_.command.empty()) job_.command.assign(unparsed_.rbegin(), unparsed_.rend());
      return std::string();
    };
    command.add_option("JOB")
        ->description(
            fmt::format("A Python script, a built job, or one of {}. Then its own arguments; "
                        "JOB --help lists them",
                        fmt::join(ShippedJobs(), ", ")))
        ->required()
        ->expected(-1)
        ->take_all()
        ->allow_extra_args()
        ->check(take_the_rest)
        ->type_name("[ARGS]");
    command.positionals_at_end()->validate_positionals();
  }

  void AddRunning() {
    group_ = "Try it, with no member";
    Add("demo", "Run Pi1 and Pi2 side by side", Demo);
    AddJobOptions(
        WithJson(Add("run", "Run one job, print what it publishes, and return when it ends",
                     [this] { Run(job_, json_); })));
  }

  void AddMembers();
  void AddJobs();
  void AddDeadLetters();
  void AddSnapshots();
  void AddTopics();
  void AddMaps();
  void AddTools();
  void ApplyConfigFile(CLI::App& command);
  void StartMember();

  CLI::App app_{"Headrace: a streaming dataflow engine whose stages may be Python.", "headrace"};
  std::vector<std::string> unparsed_;  // Last first. CLI11 removes each one that it takes.
  std::string group_;
  Action action_;
  Target target_{.home = HomeFolder()};
  std::optional<Client> client_;

  StartRequest start_{.member = {.home = HomeFolder(), .dashboard = "127.0.0.1:0"}};
  JobRequest job_;
  v1::SubscribeRequest subscription_;
  v1::DeadLettersRequest letters_;
  v1::ProfileRequest profile_;
  fs::path token_file_;
  fs::path config_file_;
  fs::path kafka_file_;
  std::string brokers_;
  std::string first_;
  std::string second_;
  std::string third_;
  std::optional<uint64_t> count_;
  bool json_ = false;
  bool flag_ = false;
};

void CommandLine::AddMembers() {
  group_ = "Members";
  MemberOptions& member = start_.member;
  CLI::App& start = Add("start", "Start a member, with its data in $HEADRACE_HOME", {});
  start.require_subcommand(0, 0)->callback([&] {
    ApplyConfigFile(start);
    action_ = [this] { StartMember(); };
  });
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    return start.add_option(name, value, help)->type_name(type);
  };
  start.add_flag("--detach", start_.detach, "Return once it serves; it logs to member.log");
  option("--config", config_file_, "FILE", "TOML whose keys are these flags, which override it");
  option("--name", member.name, "NAME", "Its name in a cluster");
  option("--kafka", brokers_, "HOST:PORT", "Join the cluster on this Kafka");
  option("--kafka-config", kafka_file_, "FILE", "librdkafka's KEY=VALUE lines, for TLS or SASL");
  option("--cluster", member.cluster, "NAME", "Starts the names of its Kafka topics and groups")
      ->capture_default_str();
  option("--kafka-record-bytes", member.kafka_record_bytes, "N",
         "The largest record in its Kafka topics")
      ->capture_default_str()
      ->check(CLI::Range(kLeastRecordLimit, uint64_t{1'000'000'000}).description(""));
  option("--listen", member.listen, "HOST:PORT", "Also take commands over TCP");
  option("--dashboard", member.dashboard, "HOST:PORT|off", "Serve the dashboard and metrics here")
      ->capture_default_str();
  AddTokenFile(start, "Holds the token that TCP clients must show");
  option("--tls-cert", member.tls_certificate, "FILE", "PEM; needed off loopback");
  option("--tls-key", member.tls_key, "FILE", "PEM; needed off loopback");
  start.add_flag("--salvage", member.salvage, "Open a damaged store as it was before the damage");
  start.add_flag("--log-json", start_.log_json, "Log a JSON object a line");
  option("--topic-bytes", member.retention.topic_bytes, "N", "How much each topic keeps")
      ->capture_default_str()
      ->check(CLI::PositiveNumber.description(""));
  option("--journal-bytes", member.journal_bytes, "N", "How much each map's journal keeps")
      ->capture_default_str()
      ->check(CLI::PositiveNumber.description(""));
  start
      .add_option_function<double>(
          "--retention-hours",
          [&](double hours) { member.retention.age = Duration(std::llround(hours * 3'600'000)); },
          "How long topics and logs keep an item (default 168)")
      ->check(CLI::Range(0.0001, 1e6).description(""));

  Add("stop", "Stop the member; its jobs go on with its next start", [this] { Stop(target_); });
  WithJson(Add("cluster", "Show the members, and who holds which slots",
               [this] { ShowCluster(client(), json_); }));
  Add("dashboard", "Print an address of the dashboard from which the page may act",
      [this] { ShowDashboard(target_); });
}

void CommandLine::ApplyConfigFile(CLI::App& command) {
  if (config_file_.empty()) return;
  std::string text = OrThrow(ReadFile(config_file_));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::istringstream lines(text);
  for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(lines)) {
    CLI::Option* option = command.get_option_no_throw("--" + item.fullname());
    if (option == nullptr) {
      throw CLI::ConfigError(fmt::format("{} has the unknown key {}", config_file_.string(),
                                         QuoteJson(item.fullname())));
    }
    if (option->empty()) option->add_result(CLI::detail::join(item.inputs, ","))->run_callback();
  }
}

void CommandLine::StartMember() {
  MemberOptions& member = start_.member;
  if (!token_file_.empty() && target_.token.empty()) {
    throw std::runtime_error(token_file_.string() + " holds no token");
  }
  member.token = target_.token;
  if (member.dashboard == "off") member.dashboard.clear();
  if (!kafka_file_.empty()) member.kafka = OrThrow(ReadKafkaProperties(kafka_file_));
  if (!brokers_.empty()) member.kafka["bootstrap.servers"] = brokers_;
  Start(start_);
}

void CommandLine::AddJobs() {
  group_ = "Jobs";
  v1::JobSpec& spec = job_.spec;
  CLI::App& submit = Add("submit", "Start a job on the member, and print its id", {});
  submit.require_subcommand(0, 0)->callback([&] {
    if (spec.drop_state_size() > 0 && spec.snapshot().empty() && job_.replaces.empty())
      throw CLI::RequiresError("--drop-state", "--snapshot or --replace");
    if (spec.replays() && spec.snapshot().empty() && job_.replaces.empty())
      throw CLI::RequiresError("--replay", "--snapshot or --replace");
    action_ = [this] { Submit(target_, job_, flag_); };
  });
  submit.add_option("-n,--name", *spec.mutable_name(), "In place of the pipeline's name");
  submit.add_option("-s,--snapshot", *spec.mutable_snapshot(), "Start from this snapshot");
  submit
      .add_option("--replace", job_.replaces, "Take over this job's state and name, and cancel it")
      ->excludes("--snapshot")
      ->type_name("NAME-OR-ID");
  submit
      .add_option_function<std::vector<std::string>>(
          "--drop-state",
          [&](const auto& stages) { spec.mutable_drop_state()->Add(stages.begin(), stages.end()); },
          "Leave out this stage's state in the snapshot")
      ->allow_extra_args(false)
      ->type_name("STAGE");
  submit.add_flag_callback(
      "--replay", [&] { spec.set_replays(true); }, "Replay the dead letters that it takes over");
  submit.add_flag("--wait", flag_, "Return when the job ends, not when it runs");
  AddJobOptions(submit);

  WithJson(Add("list-jobs", "List the jobs", [this] {
    ListJobs(client(), flag_, json_);
  })).add_flag("-a,--all", flag_, "Those that have ended too");
  const auto for_job = [this](const char* name, const char* help, const Action& action) -> auto& {
    return Takes(Add(name, help, action), "NAME-OR-ID", first_);
  };
  WithJson(for_job("status", "Show a job's backlog, stages, workers and dead letters",
                   [this] { ShowStatus(client(), first_, json_); }));
  for_job("logs", "Print what a job printed", [this] {
    ShowLogs(client(), first_, flag_);
  }).add_flag("-f,--follow", flag_, "Go on until the job ends");
  profile_.set_seconds(5);
  profile_.set_format("text");
  CLI::App& profile = for_job("profile", "Show where a job's Python spends its time", [this] {
    profile_.set_job(ValidUtf8(first_));
    profile_.set_stage(ValidUtf8(second_));
    Profile(client(), profile_);
  });
  profile.add_option("--stage", second_, "Only this one")->type_name("STAGE");
  profile
      .add_option_function<double>(
          "--seconds", [this](double time) { profile_.set_seconds(time); },
          "How long to sample (default 5)")
      ->check(CLI::Range(0.1, 600.0).description(""));
  profile.add_option("--format", *profile_.mutable_format(), "speedscope is for speedscope.app")
      ->check(CLI::IsMember({"text", "speedscope"}));
  const auto control = [&](const char* name, v1::ControlRequest::Action action, const char* help) {
    for_job(name, help, [=, this] { Control(client(), first_, action); });
  };
  control("cancel", v1::ControlRequest::CANCEL, "Stop a job, and delete its state");
  control("drain", v1::ControlRequest::DRAIN, "Stop reading, close the open windows, and complete");
  control("suspend", v1::ControlRequest::SUSPEND, "Stop a job, and keep its state");
  control("resume", v1::ControlRequest::RESUME, "Go on with a suspended or failed job");
  control("restart", v1::ControlRequest::RESTART, "Start a job's processes afresh, with its state");

  CLI::App& compare = Add("compare", "Set two jobs' outputs and costs side by side",
                          [this] { Compare(client(), first_, second_, third_, json_); });
  WithJson(Takes(Takes(compare, "NAME-OR-ID-A", first_), "NAME-OR-ID-B", second_))
      .add_option("--topic", third_, "In place of each job's first topic");
}

void CommandLine::AddDeadLetters() {
  CLI::App& letters =
      Add("dead-letters", "Show, list, replay or discard the items that failed", {});
  WithJson(Takes(Add(letters, "show", "Count them by stage and exception",
                     [this] { ShowDeadLetters(client(), first_, json_); }),
                 "NAME-OR-ID", first_));
  const auto for_some = [&](const char* name, const char* help, const Action& action) -> auto& {
    v1::DeadLetterChoice& choice = *letters_.mutable_choice();
    // An empty choice, as from an unset variable, must not stand for all.
    const auto is_text = [](const std::string& text) {
      return !text.empty() && ValidUtf8(text) == text ? "" : "it is empty, or not UTF-8";
    };
    CLI::App& command = WithJson(Add(letters, name, help, action));
    command.add_option("NAME-OR-ID", *letters_.mutable_job())
        ->required()
        ->check(is_text)
        ->type_name("");
    command.add_option("--stage", *choice.mutable_stage(), "Only those of this stage")
        ->check(is_text)
        ->type_name("STAGE");
    command
        .add_option("--exception", *choice.mutable_exception(),
                    "Only this group, as `show` names it")
        ->check(is_text)
        ->type_name("NAME");
    command
        .add_option_function<std::vector<std::string>>(
            "--id", [&](const auto& ids) { choice.mutable_ids()->Add(ids.begin(), ids.end()); },
            "Only this one; it may be repeated")
        ->check(is_text)
        ->allow_extra_args(false)
        ->type_name("ID");
    return command;
  };
  for_some("list", "Print each with its item and error, oldest first",
           [this] { ListDeadLetters(client(), letters_, json_); })
      .add_option_function<uint32_t>(
          "--limit", [this](uint32_t count) { letters_.set_limit(count); },
          "Only the newest so many")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("N");
  for_some("replay", "Give them to their stages again, exactly once",
           [this] { TakeDeadLetters(client(), letters_, /*discard=*/false, json_); });
  for_some("discard", "Forget them; their sink still has them",
           [this] { TakeDeadLetters(client(), letters_, /*discard=*/true, json_); });
}

void CommandLine::AddSnapshots() {
  group_ = "Snapshots";
  CLI::App& save = Add("save-snapshot", "Keep a job's state under a name, for `submit -s`",
                       [this] { SaveSnapshot(client(), first_, second_, flag_); });
  Takes(Takes(save, "NAME-OR-ID", first_), "SNAPSHOT", second_)
      .add_flag("-C,--cancel", flag_, "Cancel the job, so that it does nothing after the snapshot");
  WithJson(Add("list-snapshots", "List the snapshots", [this] { ListSnapshots(client(), json_); }));
  Takes(Add("delete-snapshot", "Delete a snapshot", [this] { client().DeleteSnapshot(first_); }),
        "SNAPSHOT", first_);
  CLI::App& to_file = Add("export-snapshot", "Write a snapshot to a file",
                          [this] { ExportSnapshot(client(), first_, second_); });
  Takes(Takes(to_file, "SNAPSHOT", first_), "FILE", second_);
  CLI::App& from_file = Add("import-snapshot", "Add a snapshot from a file",
                            [this] { ImportSnapshot(client(), first_, second_); });
  Takes(from_file, "FILE", first_).add_option("SNAPSHOT", second_, "In place of the name it had");
}

void CommandLine::AddTopics() {
  group_ = "Topics and maps";
  Takes(Add("publish", "Publish each line of stdin, and return once they are durable",
            [this] { Publish(client(), first_); }),
        "TOPIC", first_);
  CLI::App& subscribe = Add("subscribe", "Print a topic's items as they come",
                            [this] { Subscribe(client(), subscription_, count_, json_); });
  WithJson(Takes(subscribe, "TOPIC", *subscription_.mutable_topic()));
  subscribe.add_flag_callback(
      "--from-start", [this] { subscription_.set_from_start(true); }, "Begin with the oldest item");
  subscribe.add_flag_callback(
      "--until-now", [this] { subscription_.set_until_now(true); }, "End at the newest item");
  subscribe.add_option("--count", count_, "End after this many")
      ->check(CLI::NonNegativeNumber.description(""));
  CLI::App& topic = Add("topic", "List or delete topics", {});
  WithJson(
      Add(topic, "list", "List the topics", [this] { PrintNames(client().ListTopics(), json_); }));
  Takes(Add(topic, "delete", "Delete a topic's items", [this] { client().DeleteTopic(first_); }),
        "TOPIC", first_);
}

void CommandLine::AddMaps() {
  CLI::App& map = Add("map", "Write, read, list or delete maps", {});
  const auto for_map = [&](const char* name, const char* help, const Action& action) -> auto& {
    return Takes(Add(map, name, help, action), "MAP", first_);
  };
  CLI::App& put =
      for_map("put", "Set a key", [this] { MapPut(client(), first_, second_, third_); });
  Takes(Takes(put, "KEY", second_), "VALUE", third_);
  Takes(for_map("get", "Print a key's value", [this] { MapGet(client(), first_, second_); }), "KEY",
        second_);
  for_map("load", "Set a key for each KEY,VALUE line of stdin",
          [this] { MapLoad(client(), first_); });
  for_map("size", "Print the number of keys",
          [this] { Print(fmt::format("{}\n", client().MapSize(first_))); });
  for_map("delete", "Delete a map", [this] { client().DeleteMap(first_); });
  WithJson(Add(map, "list", "List the maps", [this] { PrintNames(client().ListMaps(), json_); }));
}

void CommandLine::AddTools() {
  group_ = "Tools";
  Takes(Add("new", "Write a starter project into a new folder", [this] { NewProject(first_); }),
        "NAME", first_);
  Add("completion", "Print a script for the shell to source",
      [this] { Print(CompletionScript(app_)); })
      .add_option("SHELL", first_)
      ->check(CLI::IsMember({"bash"}));
}

}  // namespace
}  // namespace headrace::internal

int main(int argc, char** argv) {
  using namespace headrace::internal;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A file that cannot grow is an error like a full disk.
  SilenceGrpc();
  int exit_status = 0;
  try {
    const absl::Status status = Catching([&] { exit_status = CommandLine(argc, argv).Execute(); });
    if (status.ok()) return exit_status;
    std::fprintf(stderr, "headrace: %s\n", MessageOf(status).c_str());
    return absl::IsCancelled(status) ? kExitInterrupted : kExitFailure;
  } catch (const Exiting& exiting) {
    return exiting.status;
  }
}
