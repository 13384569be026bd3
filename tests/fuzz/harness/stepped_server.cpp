#include "fuzz/harness/stepped_server.hpp"

#include "broker/commands/families.hpp"
#include "durability/simulated_disk.hpp"
#include "durability/simulated_node.hpp"
#include "fuzz/harness/sample_keys.hpp"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

namespace troupe::fuzz {

namespace {

constexpr std::string_view excluded_commands[] = {
    "SHUTDOWN", "REPLICAOF", "SLAVEOF", "FAILOVER", "MIGRATE", "REPL.", "DEBUG", "CONFIG REWRITE"};

constexpr std::string_view allowed_options[] = {
    "hash-",   "set-",     "zset-",    "list-",     "stream-",     "hll-",
    "notify-", "slowlog-", "latency-", "lfu-",      "evict-only",  "maxmemory-",
    "client-", "timeout",  "acl",      "tracking-", "requirepass", "maxclients"};

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

} // namespace

/// Stops the loop if a script runs too long: a busy script polls the loop, so the timer fires. The
/// pending timer also keeps the loop from running out of work.
struct stepped_server::script_watchdog {
  void arm() {
    timer.expires_after(std::chrono::milliseconds{100});
    timer.async_wait([this](const auto& cancelled) {
      if (!cancelled)
        loop.guard().is_active() ? loop.stop() : arm();
    });
  }

  event_loop& loop;
  boost::asio::steady_timer timer;
};

options stepped_server::make_limited_options() {
  static const options defaults; // Constructing them queries the system's memory size.
  options settings = defaults;
  settings.log_level = "nothing";
  settings.keep_log = false;
  settings.databases = dumped_databases;
  settings.max_memory = std::int64_t{64} << 20;
  settings.script_memory_bytes = std::int64_t{4} << 20;
  settings.busy_threshold_ms = 100;
  return settings;
}

bool stepped_server::is_allowed(arguments args) {
  const command_entry* spec = get_all_commands().identify_command(args);
  if (spec == nullptr)
    return true;
  for (std::size_t index = 2; spec->name == "CONFIG SET" && index < args.size(); index += 2)
    if (!starts_with_any(args[index], allowed_options))
      return false;
  return !starts_with_any(spec->name, excluded_commands);
}

stepped_server::stepped_server(options settings)
    : server_(std::move(settings), clock_, 1, std::make_shared<simulated_disk>(),
              &get_shared_actor_system()),
      loop_(get_services().io_threads.front().loop),
      script_watchdog_(new script_watchdog{loop_, boost::asio::steady_timer{loop_.io()}}) {
  script_watchdog_->arm();
  verify(get_services().access.load() && server_.open_data(), "the server starts");
  run_until_idle();
}

stepped_server::~stepped_server() {
  loop_.stop();
  std::ignore = server_.run(); // It only closes the connections.
}

void stepped_server::run_until_idle() {
  loop_.io().poll();
  verify_no_failures(get_services().keyspace);
}

void stepped_server::run_until(absl::FunctionRef<bool()> is_done) {
  for (run_until_idle(); !is_stopped() && !is_done(); run_until_idle())
    loop_.io().run_one();
}

void stepped_server::advance(std::chrono::milliseconds duration) {
  clock_.advance(duration);
  get_services().keyspace.catch_up();
  run_until_idle();
}

} // namespace troupe::fuzz
