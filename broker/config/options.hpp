#pragma once

#include "broker/config/access_options.hpp"
#include "broker/config/machine_memory.hpp"
#include "broker/config/process_options.hpp"
#include "broker/config/replication_options.hpp"
#include "broker/config/tls_options.hpp"
#include "broker/config/web_options.hpp"
#include "store/base/error.hpp"
#include "store/disk/durability.hpp"
#include "store/keys/cache_settings.hpp"
#include "store/keys/store_context.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace troupe {

/// Output buffer limits. A client is disconnected immediately at `hard_bytes`, or after `soft_time`
/// at `soft_bytes`. Zero bytes means unlimited.
struct output_limit {
  bool is_enabled() const { return hard_bytes != 0 || soft_bytes != 0; }

  std::int64_t hard_bytes = 0;
  std::int64_t soft_bytes = 0;
  std::chrono::seconds soft_time{0};
};

/// The default of `maxmemory`: 80% of `machine_memory_bytes`.
constexpr std::int64_t get_default_max_memory(std::int64_t machine_memory_bytes) {
  return machine_memory_bytes / 5 * 4;
}

/// The settings, with their defaults. options.cpp names and describes each.
struct options : packing_limits,
                 durability,
                 cache_settings,
                 access_options,
                 tls_options,
                 web_options,
                 replication_options,
                 process_options {
  std::int64_t port = 6379;
  std::vector<std::string> bind{"127.0.0.1"};
  std::string unix_socket;
  std::int64_t unix_socket_mode = 0700;
  std::string dir = "troupe-data";
  bool protected_mode = true;
  std::int64_t io_threads = 1;
  std::int64_t databases = 16;
  bool passivate = true;
  bool debug_command = false;
  std::string dump_name;
  bool allows_volatile_jobs = true;
  /// Not an option. The default memory limits are derived from it.
  std::int64_t machine_memory_bytes = get_available_memory_bytes();
  std::int64_t max_memory = get_default_max_memory(machine_memory_bytes);
  bool defragments = true;
  std::int64_t job_history_bytes = std::int64_t{128} << 20;
  std::int64_t max_clients = 65'000;
  std::int64_t tracking_table_max_keys = 1'000'000;
  /// Empty for `auto`.
  std::optional<std::int64_t> client_memory_bytes;
  std::int64_t client_memory_percent = 0;
  std::int64_t idle_timeout_seconds = 0;
  std::int64_t tcp_keepalive_seconds = 300;
  std::int64_t tcp_backlog = 4096;
  std::int64_t max_request_bytes = std::int64_t{1} << 30;
  struct {
    output_limit normal;
    output_limit pubsub{32 << 20, 8 << 20, std::chrono::seconds{60}};
  } output_limits;
  std::int64_t slow_threshold_us = 10'000;
  std::int64_t slow_log_length = 128;
  std::int64_t latency_threshold_ms = 0;
  bool latency_tracking = true;
  std::vector<double> latency_percentiles{50, 99, 99.9};
  std::int64_t busy_threshold_ms = 5000;
  std::int64_t script_memory_bytes = std::min(std::int64_t{1} << 30, machine_memory_bytes / 8);
  std::string log_level = "notice";
};

/// An option, declared once for the command line, CONFIG and the reference.
struct option {
  enum class phase : std::uint8_t { at_startup, at_runtime };

  /// A list of arguments, a single argument, or a file path.
  enum class value_kind : std::uint8_t { list, scalar, path };

  struct accessors {
    std::expected<void, error> (*set)(options&, std::string_view);
    std::string (*get)(const options&);
    value_kind kind = value_kind::list;
  };

  std::string_view name;
  phase settable;
  accessors value;
  std::string_view summary;
  /// The option's name in other versions of Redis or Valkey.
  std::string_view alias;
};

std::span<const option> get_all_options();

/// Finds an option by name or alias, ignoring case. Returns null if there is none.
const option* find_option(std::string_view name);

std::expected<void, error> set_option(options& settings, std::string_view name,
                                      std::string_view value);

/// Rejects unsafe settings. `allows_anonymous_access` is true if the default user needs no
/// password.
std::expected<void, error> check_safety(const options& settings, bool allows_anonymous_access);

/// One entry of `bind`: an address, `*`, `::*` or `localhost`, prefixed with `-` if it is optional.
struct bind_address {
  explicit bind_address(std::string_view entry);

  bool is_optional;
  std::string numeric;
};

} // namespace troupe
