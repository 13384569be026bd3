#include "actors/keyspace/resource_limits.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "store/disk/format.hpp"
#include "store/disk/persistence.hpp"

namespace troupe {

error make_read_only_error() {
  return {errc::read_only, "You can't write against a read only replica."};
}

std::int64_t resource_limits::get_eviction_threshold() const {
  const persistence* storage = keyspace_.get_persistence();
  const std::int64_t backlog_bytes = storage != nullptr ? storage->get_log_backlog_bytes() : 0;
  return max_memory_ + std::min(backlog_bytes, INT64_MAX - max_memory_);
}

std::expected<void, error> resource_limits::check_write(std::size_t bytes, write_kind kind) {
  if (context_.is_replica) [[unlikely]]
    return make_read_only_error();
  persistence* storage = keyspace_.get_persistence();
  return storage != nullptr ? storage->check_write_allowed(bytes, kind)
                            : std::expected<void, error>{};
}

std::expected<void, error> resource_limits::check_command(const command_context& command,
                                                          bool is_nested) {
  const command_spec& spec = command.spec;
  if (spec.is(flag::grows) && unchecked_at_changes_ == context_.changes)
    TRY(check_memory());
  if (context_.log == nullptr || !spec.is(flag::write) || is_nested)
    return {};
  std::size_t bytes = 0;
  const std::size_t max_arg_bytes = spec.is(flag::truncates_data) ? block_bytes : SIZE_MAX;
  for (const std::string_view arg : command.args)
    bytes += std::min(arg.size(), max_arg_bytes) + sizeof(std::uint64_t);
  return check_write(bytes, spec.is(flag::grows)     ? write_kind::grows
                            : spec.is(flag::deletes) ? write_kind::deletes
                                                     : write_kind::drains);
}

std::expected<void, error> resource_limits::check_space(const command_context& command,
                                                        absl::FunctionRef<bool()> adds_nothing) {
  std::expected<void, error> result = check_command(command, !command.is_direct());
  if (!result && adds_nothing()) [[unlikely]]
    return check_write(0, write_kind::drains);
  return result;
}

std::expected<void, error> resource_limits::reclaim_memory(std::size_t bytes) {
  const std::int64_t limit = max_memory_ - static_cast<std::int64_t>(bytes);
  while (get_excess_memory(limit) > 0) {
    if (keyspace_.release_module_memory(get_excess_memory(limit)))
      continue;
    if (keyspace_.maintenance().will_reclaim_memory(bytes))
      break;
    if (context_.garbage.pending() == 0)
      return error{errc::out_of_memory, "command not allowed when used memory > 'maxmemory'."};
    context_.garbage.run_slice();
  }
  waive_memory_limit();
  return {};
}

bool resource_limits::has_memory_for_result() {
  constexpr std::int64_t min_headroom_bytes = std::int64_t{16} << 20;
  keyspace_.release_module_memory(get_excess_memory(max_memory_));
  return get_excess_memory(max_memory_) <= std::max(max_memory_ / 8, min_headroom_bytes);
}

} // namespace troupe
