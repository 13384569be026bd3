#pragma once

#include "actors/keyspace/keyspace_module.hpp"
#include "store/keys/key_event.hpp"

namespace troupe {

class channel_actors;
struct store_context;

/// Publishes keyspace events. None is delivered before its change is committed.
class key_events final : public keyspace_module {
public:
  key_events(store_context& context, channel_actors& channels)
      : context_(context), channels_(channels) {}

  void select(event_selection selection);
  void on_key_event(const key& subject, std::string_view event) override;

private:
  store_context& context_;
  channel_actors& channels_;
  event_selection selection_;
};

} // namespace troupe
