#include "actors/keyspace/command_context.hpp"

#include "actors/keyspace/keyspace_directory.hpp"

namespace troupe {

error make_wrong_type_error() {
  return {errc::wrong_type, "Operation against a key holding the wrong kind of value"};
}

bool command_context::block(arguments keys, std::optional<instant> deadline, readiness ready) {
  if (may_block_)
    keyspace.keys().waiters->block(caller, spec, args, keys, deadline, ready);
  return may_block_;
}

bool command_context::block_reader(arguments retry_args, arguments keys,
                                   std::span<const stream_interest> interests,
                                   std::optional<instant> deadline) {
  if (may_block_)
    keyspace.keys().waiters->block_reader(caller, spec, retry_args, keys, interests, deadline);
  return may_block_;
}

void command_context::depend_on(std::uint64_t key_hash) const {
  if (journal* log = db().context().log; log != nullptr && log->last_write() > log->committed())
    caller.awaited_position = std::max(caller.awaited_position, log->find_last_write(key_hash));
}

instant command_context::get_precise_time() const {
  return keyspace.time().now();
}

} // namespace troupe
