#pragma once

#include "actors/keyspace/key_actors.hpp"

namespace troupe {

/// WATCH: which sessions depend on which keys staying unchanged.
class key_watches {
public:
  key_watches(key_actors& keys, const store_context& context) : keys_(keys), context_(context) {}

  void start_watching(session& caller, const key& watched);
  /// Whether a key has changed or expired since `caller` began to watch it.
  bool watched_key_changed(session& caller);
  void stop_watching(session& caller);

private:
  key_actors& keys_;
  const store_context& context_;
};

} // namespace troupe
