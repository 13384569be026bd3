#include "actors/keyspace/session.hpp"

#include "actors/keyspace/key_state.hpp"

namespace troupe {

session::session() = default;

session::~session() = default;

std::size_t session::get_registered_bytes() const {
  return subscription_memory_.get_bytes() + watch_memory_.get_bytes() +
         (waiting_ ? waiting_->memory.get_bytes() : 0);
}

} // namespace troupe
