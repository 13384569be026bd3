#pragma once

#include "store/base/duration_histogram.hpp"
#include "store/base/error.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <vector>

namespace troupe {

/// A vector, because most commands are never called.
using latency_histogram =
    basic_duration_histogram<log_linear_buckets<16>, std::vector<std::uint64_t>>;

struct command_statistics {
  std::uint64_t calls = 0;
  std::uint64_t next_timed_call = 0;
  std::uint64_t rejected = 0; // Rejected before execution.
  std::uint64_t failed = 0;   // Executed, with an error reply.
  /// These three are estimates, from the sample that `command_timer` takes.
  std::uint64_t timed_calls = 0;
  std::chrono::nanoseconds timed_duration{};
  latency_histogram latencies;
};

/// The counters that INFO reports and CONFIG RESETSTAT clears.
struct statistics {
  explicit statistics(std::size_t command_count) : commands(command_count) {}

  /// Does not reallocate `commands`, since running commands refer to its elements.
  void clear() {
    std::ranges::fill(commands, command_statistics{});
    errors.clear();
    hits = misses = expired_keys = expired_fields = evicted_keys = restarts = 0;
  }

  /// Scripts can define error codes. Above this limit, a new code counts as ERR.
  static constexpr std::size_t max_error_codes = 128;

  void count_error(const error& reason) {
    std::string code{get_error_prefix(reason.code())};
    if (reason.code() == errc::scripted) {
      const std::string_view prefix = std::string_view{reason.message()}.substr(0, 32);
      code = prefix.substr(0, prefix.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_"));
      if (code.size() < 2 || (errors.size() >= max_error_codes && !errors.contains(code)))
        code = get_error_prefix(errc::generic);
    }
    ++errors[code];
  }

  std::vector<command_statistics> commands;    // By `command_entry::index`.
  std::map<std::string, std::uint64_t> errors; // By error code.
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t expired_keys = 0;
  std::uint64_t expired_fields = 0;
  std::uint64_t evicted_keys = 0;
  std::uint64_t restarts = 0;

  // `clear` keeps these.
  std::int64_t peak_memory = 0;
  std::uint64_t defragmentation_moves = 0;
  bool is_defragmenting = false;
};

} // namespace troupe
