#pragma once

#include "store/types/hyperloglog.hpp"

// The sparse encoding of a HyperLogLog: runs of equal registers, each in one of these codes.
//
//   00llllll            l + 1 zeros
//   01llllll llllllll   l + 1 zeros
//   1vvvvvll            l + 1 registers of value v + 1
//
// Runs are valid if they cover each register exactly once. They are untrusted client input.

namespace troupe {

constexpr std::uint8_t max_run_value = 32;
constexpr std::size_t max_run_bytes = 2 * register_count;

bool are_runs_valid(std::string_view runs);

/// These return false if the runs are invalid.
bool count_runs(std::string_view runs, register_histogram& histogram);
bool merge_runs(std::string_view runs, register_array& registers);

/// Returns nullopt if the result exceeds `max_bytes` or a register exceeds `max_run_value`.
std::optional<std::string> encode_runs(const register_array& registers, std::size_t max_bytes);

struct run_change {
  enum class kind : std::uint8_t { none, edit, needs_dense, corrupt };

  kind result;
  register_edit edit;
};

/// Computes the same edit as Redis, byte for byte. The runs may grow up to `max_bytes`.
run_change update_run_register(std::string_view runs, register_update update,
                               std::size_t max_bytes);

} // namespace troupe
