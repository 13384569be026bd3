#pragma once

#include "actors/keyspace/command_context.hpp"
#include "store/disk/write_kind.hpp"

namespace troupe {

error make_read_only_error();

/// The last stage of admission: rejects a write for which there is no memory or disk space.
class resource_limits {
public:
  resource_limits(keyspace_directory& keyspace, store_context& context)
      : keyspace_(keyspace), context_(context) {}

  /// Zero is no limit.
  void set_memory_limit(std::int64_t bytes) { max_memory_ = bytes > 0 ? bytes : INT64_MAX; }
  std::int64_t get_memory_limit() const { return max_memory_; }
  /// The limit, raised by what the log has yet to write, so that a slow disk evicts nothing.
  std::int64_t get_eviction_threshold() const;

  /// Fails on a replica, or if the disk has no space for about `bytes`. A command with
  /// `flag::write` is checked before it runs; one that runs others calls this before the first of
  /// their writes.
  std::expected<void, error> check_write(std::size_t bytes, write_kind kind);

  /// Fails if memory is at its limit, or would be with `bytes` more. A command with `flag::grows`
  /// is checked before it runs, unless the command around it was, or has already changed something.
  std::expected<void, error> check_memory(std::size_t bytes = 0) {
    if (get_used_memory() + static_cast<std::int64_t>(bytes) > max_memory_) [[unlikely]]
      return reclaim_memory(bytes);
    waive_memory_limit();
    return {};
  }
  /// Checks memory and the disk as the flags of `command` require.
  std::expected<void, error> check_command(const command_context& command, bool is_nested);
  /// The same for a command with `flag::checks_own_space`. It still admits a call that
  /// `adds_nothing`, such as the retry of one whose reply was lost.
  std::expected<void, error> check_space(const command_context& command,
                                         absl::FunctionRef<bool()> adds_nothing);
  /// Whether there is memory for the result of a job, which may exceed the limit somewhat.
  bool has_memory_for_result();

  /// A command that is not nested in another begins, and has not passed `check_memory` yet.
  void begin_command() { unchecked_at_changes_ = context_.changes; }
  /// Lets the rest of the running transaction or script grow.
  void waive_memory_limit() { unchecked_at_changes_ = UINT64_MAX; }

private:
  std::expected<void, error> reclaim_memory(std::size_t bytes);

  keyspace_directory& keyspace_;
  store_context& context_;
  std::int64_t max_memory_ = INT64_MAX;
  /// `store_context::changes` when the outermost command began, until its memory has been checked.
  std::uint64_t unchecked_at_changes_ = 0;
};

} // namespace troupe
