#pragma once

#include "support/test_client.hpp"

#include <functional>
#include <map>

namespace troupe {

/// All that clients can learn of the data, in a form that does not depend on how it is stored.
struct state_dump {
  struct value {
    bool operator==(const value&) const = default;

    std::string text;
    std::int64_t expiry_ms = -1;
  };

  bool operator==(const state_dump&) const = default;

  /// The keys that have not expired at `now_ms`.
  state_dump at(std::int64_t now_ms) const;

  /// By database and name, such as "0/mail".
  std::map<std::string, value> keys;
};

/// Durability tests use only this many databases.
constexpr int dumped_databases = 2;

/// Runs a command, and returns the texts in its reply, however deeply they are nested.
using command_runner = std::function<std::vector<std::string>(const test_command&)>;

state_dump dump_state(const command_runner& run_command);
state_dump dump_state(test_client client);

/// Describes the first key that differs; empty if none does.
std::string describe_difference(const state_dump& expected, const state_dump& found);

} // namespace troupe
