#pragma once

#include "store/types/hyperloglog.hpp"
#include "store/types/string_key.hpp"

#include <span>

namespace troupe {

/// A string in Redis's HyperLogLog format: "HYLL", a byte that is 0 for dense registers or 1 for
/// runs, three unused bytes, the last count with its top bit set if that is stale, then the
/// registers. Changes are edits of the string, so the log holds only the bytes around them.
///
/// An absent key is an empty sketch. An existing key must pass `check_format` before use.
class hyperloglog_key : public string_key {
public:
  explicit hyperloglog_key(const key& opened) : string_key(opened) {}

  std::expected<void, error> check_format() const;

  bool is_dense() const;
  std::optional<std::int64_t> get_cached_count() const;
  std::expected<std::int64_t, error> count() const;
  std::expected<void, error> merge_into(register_array& registers) const;

  /// Returns whether the key is new or a register increased.
  std::expected<bool, error> add(std::span<const std::string_view> elements);
  /// Replaces the registers, as runs if they fit and `dense` is false.
  void store(const register_array& registers, bool dense);
  void set_cached_count(std::int64_t count);

private:
  string_bytes read_encoded_registers() const;
  std::size_t get_max_run_bytes() const;
  std::expected<bool, error> update_register(register_update update);
  void mark_stale();
};

} // namespace troupe
