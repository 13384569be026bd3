#pragma once

#include "support/server_process.hpp"

#include <stdexcept>
#include <vector>

namespace troupe {

/// Thrown when the two servers' replies to a command differ.
struct reply_mismatch : std::runtime_error {
  reply_mismatch(test_command failed_command, const test_reply& expected, const test_reply& actual);

  test_command command;
};

/// One connection to Redis and one to Troupe, which are sent the same commands.
class differential_client {
public:
  differential_client(const server_process& redis, const server_process& troupe, int protocol);

  /// Runs `command` on both servers, and returns Redis's reply. Throws `reply_mismatch`.
  test_reply run(const test_command& command);

  /// Compares the keys, values and deadlines of the selected database. Throws `reply_mismatch`.
  void compare_database();

  /// False for scans and random picks, as checking those takes further commands.
  static bool can_queue(const test_command& command);

private:
  bool check_replies_match(const test_command& command, const test_reply& expected,
                           const test_reply& actual);
  bool transaction_replies_match(const test_reply& expected, const test_reply& actual);
  bool is_valid_pick(const test_command& command, const test_reply& actual);
  bool mirror_pop(const std::string& key, const test_reply& expected, const test_reply& actual);

  test_client redis_;
  test_client troupe_;
  std::vector<test_command> queued_;
};

/// Formats `command` on one line, truncating long arguments and argument lists.
std::string format_command(const test_command& command);

} // namespace troupe
