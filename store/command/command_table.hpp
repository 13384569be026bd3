#pragma once

#include "store/command/command.hpp"
#include "store/command/syntax.hpp"

#include <deque>
#include <string>
#include <vector>

namespace troupe {

/// A command's specification, with the properties derived from it at registration.
struct command_entry : command_spec {
  /// The argument count, including the name. A negative value is a minimum.
  int arity = 0;
  /// The index in `command_table::commands()`, for per-command statistics.
  std::size_t index = 0;
  std::string_view group;
  /// Bits of `category`.
  std::uint32_t categories = 0;
  /// Non-empty for a container such as CLIENT, which has a handler only if it runs without a
  /// subcommand.
  std::vector<const command_entry*> subcommands;
  /// Set for commands with `keys.keyword` or `idempotent_options`, to tell option values from
  /// options.
  std::vector<option_arity> options;

  bool accepts_argument_count(std::size_t argument_count) const {
    return arity >= 0 ? argument_count == static_cast<std::size_t>(arity)
                      : argument_count >= static_cast<std::size_t>(-arity);
  }

  /// Calls `visit` for each key in `args`, whose size must satisfy the arity.
  void for_each_key(arguments args, key_visitor visit) const;
};

/// A section of the command reference.
struct command_group {
  std::string_view name;
  /// Bits of `category` that all its commands have.
  std::uint32_t categories = 0;
};

/// The name as Redis reports it: "get" or "client|list".
std::string get_redis_name(const command_spec& spec);

error make_arity_error(std::string_view name);

/// Finds commands by name, in any letter case. Filled at start and then shared between threads.
class command_table {
public:
  static constexpr std::size_t max_commands = 1024;

  command_table() = default;
  command_table(const command_table&) = delete;
  command_table& operator=(const command_table&) = delete;

  void register_family(command_group group, std::span<const command_spec> family);

  /// All commands and subcommands.
  const std::deque<command_entry>& commands() const { return commands_; }
  std::size_t top_level_count() const { return top_level_count_; }

  /// Returns the top-level command `name`, or null.
  const command_entry* find(std::string_view name) const;

  /// Returns the command or subcommand for `args`, or null, in which case `make_lookup_error` gives
  /// the reason.
  const command_entry* resolve_command(arguments args) const {
    const command_entry* found = identify_command(args);
    return found != nullptr && found->handler != nullptr &&
                   found->accepts_argument_count(args.size())
               ? found
               : nullptr;
  }
  error make_lookup_error(arguments args) const;

  /// Like `resolve_command`, without the arity check.
  const command_entry* identify_command(arguments args) const;

private:
  static constexpr std::size_t slot_count = 2048;

  struct slot {
    std::uint64_t prefix = 0; // The name's first eight bytes, in upper case.
    command_entry* entry = nullptr;
  };

  command_entry& register_command(command_group group, const command_spec& spec);
  std::size_t find_slot_index(std::string_view name) const;

  std::deque<command_entry> commands_;
  std::size_t top_level_count_ = 0;
  std::vector<slot> slots_{slot_count};
};

} // namespace troupe
