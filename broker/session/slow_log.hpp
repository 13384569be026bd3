#pragma once

#include "actors/keyspace/command_context.hpp"

#include <deque>
#include <string>
#include <vector>

namespace troupe {

class keyspace_directory;
struct options;

/// The latest commands that took too long, without their secrets.
class slow_log {
public:
  /// What is kept of one request.
  static constexpr std::size_t max_arguments = 32;
  static constexpr std::size_t max_argument_bytes = 128;

  struct entry {
    std::int64_t id;
    instant time;
    std::chrono::microseconds duration;
    std::vector<std::string> args;
    /// Both are empty for a command that was sent to an actor's handle.
    std::string client_address;
    std::string client_name;
  };

  /// Takes the slow commands of `keyspace` from now on, and passes them to its latency monitor too.
  void configure(keyspace_directory& keyspace, const options& settings);

  /// Newest first.
  const std::deque<entry>& entries() const { return entries_; }
  void clear() { entries_.clear(); }

private:
  void record_command(const command_context& context, std::chrono::microseconds duration);

  std::chrono::microseconds threshold_{};
  std::size_t capacity_ = 0;
  std::deque<entry> entries_;
  std::int64_t next_id_ = 0;
};

} // namespace troupe
