#include "clients/cli/connect.hpp"
#include "clients/cli/invocation.hpp"
#include "clients/cli/job_options.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace troupe::cli {
namespace {

constexpr std::size_t unlimited_count = SIZE_MAX;

constexpr const char* help_footer =
    R"(A DURATION has a unit: 250ms, 30s, 5m, 2h, 7d. Arguments after -- are never options.

Exit codes:
  0  success
  1  the server returned an error, or another failure occurred
  2  invalid usage or input; nothing was changed
  3  the server, or a leader, cannot be reached
  4  a reply was lost or timed out, so the command may or may not have run
  5  add --wait: the job did not end done, or not in time
  6  cluster status or create: some data is not being served)";

void add_duration_option(CLI::App& app, const char* name, invocation::duration& target,
                         const char* help) {
  app.add_option_function<std::string>(
         name, [&target](const std::string& text) { target = parse_duration(text); }, help)
      ->type_name("DURATION");
}

void add_count_option(CLI::App& app, const char* name, std::optional<std::uint64_t>& target,
                      const char* help, std::int64_t min_count = 1) {
  app.add_option_function<std::int64_t>(
         name, [&target](std::int64_t count) { target = count; }, help)
      ->check(CLI::Range(min_count, INT64_MAX).description(""))
      ->type_name("N");
}

void declare_add_options(CLI::App& app, invocation& args) {
  auto* file =
      app.add_option("-f,--file", args.add.file,
                     "Add a job for each line of this JSON Lines file; - is standard input")
          ->type_name("FILE");
  app.add_flag("--records", args.add.records,
               R"(Each line is {"payload": ..., "priority": 5}, with any options below)")
      ->needs(file);
  app.add_flag("--wait", args.add.wait, "Wait for the job to end, and print its result")
      ->excludes(file);
  add_duration_option(app, "--wait-timeout", args.add.wait_timeout, "Timeout of --wait");
  app.get_option("--wait-timeout")->needs("--wait");
  for (const job_option& option : get_job_options()) {
    const auto set_values = [&option, &args](const std::vector<std::string>& values) {
      apply_job_option(option, values, args.add.options);
      return true;
    };
    const std::string name = fmt::format("--{}", option.name);
    const std::string help{option.summary};
    auto* parser = option.value_count == 0 ? app.add_flag_callback(
                                                 name, [set_values] { set_values({"true"}); }, help)
                                           : app.add_option(name, CLI::callback_t{set_values}, help)
                                                 ->type_size(static_cast<int>(option.value_count))
                                                 ->type_name(std::string{option.placeholders});
    parser->group("Job options");
  }
  app.get_option("--after")->take_all();
  file->excludes("--id", "--unique");
}

void declare_work_options(CLI::App& app, invocation& args) {
  auto& work = args.work;
  app.add_option("-c,--concurrency", work.options.concurrency, "How many jobs run at once (1)")
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("N");
  app.add_option("--prefetch", work.options.prefetch,
                 "Hold up to this many unstarted jobs, if commands are short (0)")
      ->check(CLI::Range(0, 100'000).description(""))
      ->type_name("N");
  add_count_option(app, "--max-jobs", work.options.max_jobs, "Exit after this many attempts");
  app.add_flag("--until-empty", work.options.stop_when_empty, "Exit when no job is ready");
  add_duration_option(app, "--grace", work.options.grace,
                      "How long jobs may continue after SIGTERM or Ctrl-C (25s)");
  add_duration_option(app, "--kill-after", work.kill_after,
                      "How long a stopped command has between SIGTERM and SIGKILL (5s)");
  app.add_option("--fatal-exit", work.fatal_statuses,
                 "This exit status makes the job dead with no retry. Can be repeated")
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 255).description(""))
      ->type_name("STATUS");
  app.add_option("--max-output", work.max_output_bytes,
                 "If a command prints more than this, its job is done with no result (1MB)")
      ->check(CLI::Range(std::size_t{1}, SIZE_MAX).description(""))
      ->transform(CLI::AsSizeValue{false}.description(""))
      ->type_name("SIZE");
  app.add_flag("--discard-output", work.discard_output, "Store no result");
}

void declare_jobs_options(CLI::App& app, invocation& args) {
  app.add_option("-s,--state", args.states, "Only jobs in this state. Can be repeated")
      ->allow_extra_args(false)
      ->type_name("STATE");
  add_count_option(app, "-n,--limit", args.limit, "At most this many of each state; 0 is all (20)",
                   0);
}

void declare_retry_options(CLI::App& app, invocation& args) {
  app.add_flag("--all", args.all, "Retry every dead job of the queue");
}

void declare_subscribe_options(CLI::App& app, invocation& args) {
  app.add_flag("--pattern", args.patterns, "The names are patterns, such as 'news.*'");
  add_count_option(app, "-n,--count", args.limit, "Exit after this many messages");
}

void declare_call_options(CLI::App& app, invocation& args) {
  app.prefix_command();
  app.add_flag("--each-shard", args.all, "Run it on each shard's leader, as for DBSIZE");
}

void declare_failover_options(CLI::App& app, invocation& args) {
  app.add_option_function<std::string>(
         "--to",
         [&args](const std::string& text) {
           args.failover.to = sdk::node_address::from_text(text);
         },
         "The new leader, as shown by cluster status (any that is in sync)")
      ->type_name("HOST:PORT");
  add_duration_option(app, "--timeout", args.failover.timeout,
                      "How long writes may wait for the replicas to catch up (5s)");
}

struct subcommand {
  /// A name, or "cluster", a space and a name.
  const char* name;
  const char* operands;
  std::size_t min_operand_count;
  std::size_t max_operand_count;
  exit_code (*run)(const invocation&);
  void (*declare_options)(CLI::App&, invocation&);
  const char* summary;
  const char* details;
};

constexpr subcommand subcommands[] = {
    {"add", "QUEUE [PAYLOAD]", 1, 2, run_add, declare_add_options, "Add a job, or a file of jobs",
     "Prints the job's id. With no PAYLOAD it reads one from standard input. With --file, every\n"
     "line is checked before any job is added.\n\n"
     "  troupe add mail 'welcome Ada' --delay 10m\n"
     "  troupe add resize --file pictures.jsonl"},
    {"work", "QUEUE... -- COMMAND [ARGUMENT...]", 1, unlimited_count, run_work,
     declare_work_options, "Run a command for each job",
     "The command gets the payload on standard input, and TROUPE_QUEUE, TROUPE_JOB_ID,\n"
     "TROUPE_ATTEMPT and TROUPE_TOKEN in its environment. If it exits with 0 the job is done, and "
     "its\n"
     "output is the result. Otherwise the job is retried. Cancelling the job stops the command.\n\n"
     "  troupe work mail --concurrency 4 -- ./send-mail --from noreply"},
    {"queues", "[QUEUE...]", 0, unlimited_count, run_queues, nullptr,
     "Count each queue's jobs by state",
     "OLDEST is the age of the oldest ready job, and HELD is the reason that delivery is "
     "throttled."},
    {"jobs", "QUEUE [ID...]", 1, unlimited_count, run_jobs, declare_jobs_options,
     "List a queue's jobs, or show some in full",
     "The states are active, ready, delayed, blocked, dead, done, cancelled and expired.\n\n"
     "  troupe jobs mail --state dead\n"
     "  troupe jobs mail @7"},
    {"retry", "QUEUE [ID...]", 1, unlimited_count, run_retry, declare_retry_options,
     "Run dead, cancelled or expired jobs again",
     "  troupe retry mail @7\n  troupe retry mail --all"},
    {"cancel", "QUEUE ID...", 2, unlimited_count, run_cancel, nullptr, "Cancel jobs",
     "A running job is shown as active until its worker is notified, within about two seconds."},
    {"publish", "CHANNEL [MESSAGE]", 1, 2, run_publish, nullptr, "Publish a message",
     "Prints the number of recipients. With no MESSAGE it reads one from standard input."},
    {"subscribe", "CHANNEL...", 1, unlimited_count, run_subscribe, declare_subscribe_options,
     "Print messages as they are published",
     "Each is one line: the channel, a tab and the message.\n\n"
     "  troupe subscribe __queue__:mail"},
    {"call", "COMMAND [ARGUMENT...]", 1, unlimited_count, run_call, declare_call_options,
     "Run any command of the server",
     "Options go before COMMAND. It goes to the leader of its keys; but if you name one node, a\n"
     "node-level command, such as INFO, CONFIG or SHUTDOWN, runs on that node.\n\n"
     "  troupe call QUEUE.CONFIG mail CONCURRENCY 50\n"
     "  troupe call --json HGETALL user:7"},
    {"backup", "FOLDER", 1, 1, run_backup, nullptr, "Copy the server's data into a new directory",
     "The server takes a snapshot and keeps serving. To restore: troupe-server --dir FOLDER\n"
     "With shards, FOLDER gets a subdirectory for each, unless --shard names one."},
    {"cluster status", "", 0, 0, run_cluster_status, nullptr, "Show the shards and their nodes",
     "It needs any one node, and no leader. LAG is the number of log records that a node lacks.\n"
     "The exit code is 6 if some data is not being served; a replica that is down or behind\n"
     "leaves it at 0.\n\n"
     "  troupe cluster status --url troupe://a:7001,b:7001,c:7001"},
    {"cluster create", "SHARD...", 1, unlimited_count, run_cluster_create, nullptr,
     "Divide the slots evenly among shards, once",
     "First start each shard's nodes with --etcd, --shard and --cluster-enabled yes. Slots cannot\n"
     "be moved later.\n\n"
     "  troupe cluster create a b c --port 7001"},
    {"cluster failover", "[SHARD]", 0, 1, run_cluster_failover, declare_failover_options,
     "Transfer a shard's leadership to a replica",
     "No write fails. It returns once the new leader serves; if the transfer fails, the old "
     "leader\n"
     "continues. SHARD is required if there are several. A group replaces a failed leader\n"
     "automatically.\n\n"
     "  troupe cluster failover --port 7001 --to 10.0.0.2:7001"},
    {"cluster forget", "NODE", 1, 1, run_cluster_forget, nullptr,
     "Remove a node that is permanently down from its group",
     "NODE is its id, or its host and port as cluster status shows them. Until it is removed or "
     "returns,\nits group counts as degraded.\n\n"
     "  troupe cluster forget 10.0.0.3:7001 --port 7001"},
};

/// Adds the operands to the usage line. They are not declared to CLI11, which would split "[1,2]".
class usage_formatter : public CLI::Formatter {
public:
  explicit usage_formatter(std::string operands) : operands_(std::move(operands)) {}

  std::string make_usage(const CLI::App*, std::string name) const override {
    return fmt::format("Usage: {} [OPTIONS] {}\n", name, operands_);
  }

private:
  std::string operands_;
};

struct server_flags {
  std::optional<std::string> url;
  std::string host;
  std::uint16_t port = 0;
  std::string shard;
  bool direct = false;
  invocation::duration connect_timeout{};
  std::optional<invocation::duration> call_timeout;

  void add_to_parser(CLI::App& app, invocation& args) {
    app.add_option_function<std::string>(
           "--url", [this](const std::string& text) { url = text; },
           "troupe://[user:password@]host[:port][,...][/db], troupes:// or unix:// (TROUPE_URL)")
        ->type_name("URL");
    app.add_option("--host", host, "Overrides the URL's host (127.0.0.1)")->type_name("HOST");
    app.add_option("-p,--port", port, "Overrides the URL's port (6379)")
        ->check(CLI::Range(1, 65535).description(""))
        ->type_name("PORT");
    app.add_option("--shard", shard, "The shard that gets commands without keys")
        ->type_name("NAME");
    app.add_flag("--direct", direct, "Use the named node even if it is not the leader");
    add_duration_option(app, "--wait-for-server", connect_timeout,
                        "Retry connecting for this long");
    app.add_option_function<std::string>(
           "--call-timeout",
           [this](const std::string& text) { call_timeout = parse_duration(text); },
           "How long the server may leave a call unanswered; 0 is no limit (30s)")
        ->type_name("DURATION");
    app.add_flag("--json", args.json, "Print JSON, one value per line");
  }

  sdk::client_options make_client_options() const {
    auto options =
        url ? sdk::client_options::from_url(*url) : sdk::client_options::from_environment();
    if (!host.empty() || port != 0)
      options = replace_address(
          options, {host.empty() ? options.host : host, port == 0 ? options.port : port});
    if (!shard.empty())
      options.shard = shard;
    options.direct |= direct;
    options.call_timeout = call_timeout.value_or(options.call_timeout);
    options.fail_fast = connect_timeout.count() == 0;
    if (!options.fail_fast)
      options.connection_wait = connect_timeout;
    return options;
  }
};

/// `tail` starts at "--", if there was one.
void collect_operands(const subcommand& selected, std::vector<std::string> tail, invocation& args) {
  const auto throw_usage_error = [&](std::string_view reason) {
    throw std::invalid_argument{
        fmt::format("{}. Usage: troupe {} [OPTIONS] {}", reason, selected.name, selected.operands)};
  };
  auto& operands = args.operands;
  const bool is_verbatim = selected.run == run_call && !operands.empty() && operands[0][0] != '-';
  for (const std::string& operand : operands)
    if (!is_verbatim && operand.size() > 1 && operand[0] == '-' &&
        (operand[1] < '0' || operand[1] > '9'))
      throw_usage_error("unknown option " + operand);
  auto& target = selected.run == run_work ? args.work.command : operands;
  if (!tail.empty())
    target.insert(target.end(), tail.begin() + (is_verbatim ? 0 : 1), tail.end());
  if (selected.run == run_work && target.empty())
    throw_usage_error("the command to run must follow --");
  if (operands.size() < selected.min_operand_count)
    throw_usage_error("too few arguments");
  if (operands.size() > selected.max_operand_count)
    throw_usage_error("too many arguments (text with spaces needs quotes)");
}

} // namespace

std::variant<invocation, exit_code> parse_command_line(std::vector<std::string> argv) {
  invocation args;
  server_flags server;
  CLI::App app{"Jobs, messages and data on a Troupe server.", "troupe"};
  app.set_version_flag("--version", TROUPE_VERSION);
  app.require_subcommand(0, 1)->footer(help_footer);
  server.add_to_parser(app, args);
  CLI::App* cluster = nullptr;
  std::vector<const CLI::App*> parsers;
  for (const subcommand& entry : subcommands) {
    const std::string name = entry.name;
    const std::size_t space_index = name.find(' ');
    if (space_index != std::string::npos && cluster == nullptr) {
      cluster = app.add_subcommand("cluster", "Inspect and administer groups and shards");
      server.add_to_parser(*cluster, args);
    }
    CLI::App& parent = space_index == std::string::npos ? app : *cluster;
    CLI::App& parser = *parent.add_subcommand(name.substr(space_index + 1), entry.summary);
    parsers.push_back(&parser);
    parser.allow_extras()->footer(entry.details);
    parser.formatter(std::make_shared<usage_formatter>(entry.operands));
    if (entry.declare_options != nullptr)
      entry.declare_options(parser, args);
    server.add_to_parser(parser, args);
  }

  const auto separator = std::ranges::find(argv, "--");
  try {
    app.parse(std::vector<std::string>{std::make_reverse_iterator(separator), argv.rend()});
  } catch (const CLI::Success& success) {
    return static_cast<exit_code>(app.exit(success));
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument{fmt::format("{} (see --help)", error.what())};
  }
  for (const subcommand& entry : subcommands) {
    if (const CLI::App& parser = *parsers[&entry - subcommands]; parser.parsed()) {
      args.subcommand = entry.run;
      args.operands = parser.remaining();
      collect_operands(entry, {separator, argv.end()}, args);
      args.server = server.make_client_options();
      return args;
    }
  }
  std::cerr << app.help();
  return exit_code::invalid_input;
}

} // namespace troupe::cli
