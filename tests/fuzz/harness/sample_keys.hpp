#pragma once

#include "actors/actor_keyspace.hpp"
#include "durability/state_dump.hpp"
#include "fuzz/harness/input_reader.hpp"

namespace troupe::fuzz {

/// A sample value of one type. Its scripts are commands separated by `; `, with `K` for the key.
struct sample {
  /// The group of its commands in the table, and the usual name of its key.
  std::string_view name;
  std::string_view type;
  std::string_view create_script;
  /// Reads all of a value, and then makes every kind of change to it.
  std::string_view mutate_script;
};

std::span<const sample> get_samples();

std::vector<test_command> parse_commands(std::string_view script, std::string_view key);
void run_script(keyspace_directory& keyspace, std::string_view script, std::string_view key);

/// Like `dump_state`, but replaces a very long string, which a short input can create, with its
/// BITCOUNT.
state_dump dump_bounded_state(keyspace_directory& keyspace);

/// Reads and modifies every key, to detect values that were loaded incorrectly.
void exercise_all_keys(keyspace_directory& keyspace);

void verify_no_failures(keyspace_directory& keyspace);

std::string join_buffer(const output_buffer& bytes);

} // namespace troupe::fuzz
