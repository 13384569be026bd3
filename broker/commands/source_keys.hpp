#pragma once

#include "actors/keyspace/command_context.hpp"

namespace troupe {

/// Publishes `keymiss` if `source`, a key that a write command only reads, does not exist. For read
/// commands, `command_context::open` publishes it.
inline void notify_if_missing(const command_context& context, const key& source) {
  if (!context.spec.is(flag::read) && !source.exists())
    source.notify(event_class::key_miss, "keymiss");
}

} // namespace troupe
