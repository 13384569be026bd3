#include "actors/pubsub/channel_actors.hpp"

#include "actors/keyspace/keyspace_directory.hpp"
#include "actors/pubsub/publication.hpp"

namespace troupe {

channel_state* channel_actors::find(actor_kind kind, std::string_view name) const {
  const auto found = get_active_channels(kind).find(name);
  return found ? found.get() : nullptr;
}

channel_state& channel_actors::activate(actor_kind kind, std::string_view name) {
  if (channel_state* state = find(kind, name))
    return *state;
  auto created = std::make_unique<channel_state>(kind, name);
  channel_state& state = *created;
  if (kind == actor_kind::pattern)
    state.pattern = glob::compile(name).value();
  keyspace_.actors().spawn(std::move(created));
  active_channels_[slot(kind)].insert(hash_name(name), &state);
  if (state.pattern)
    patterns_.insert(*state.pattern, &state);
  return state;
}

void channel_actors::subscribe(session& subscriber, actor_kind kind, std::string_view name) {
  keyspace_.executor().mark_state_modified();
  channel_state& state = activate(kind, name);
  if (subscriber.subscriptions_[slot(kind)].try_emplace(&state, state.subscribers.size()).second) {
    state.subscribers.push_back(&subscriber);
    ++subscriber.subscription_count_;
    subscriber.subscription_memory_.add_bytes(estimate_registration_bytes(name));
  }
}

void channel_actors::unsubscribe(session& subscriber, actor_kind kind, std::string_view name) {
  channel_state* state = find(kind, name);
  const auto position = subscriber.subscriptions_[slot(kind)].extract(state);
  if (!position)
    return;
  keyspace_.executor().mark_state_modified();
  --subscriber.subscription_count_;
  subscriber.subscription_memory_.remove_bytes(estimate_registration_bytes(name));
  session* moved = state->subscribers.back();
  state->subscribers.pop_back();
  if (moved != &subscriber) {
    state->subscribers[position.mapped()] = moved;
    moved->subscriptions_[slot(kind)][state] = position.mapped();
  }
  if (!state->subscribers.empty())
    return;
  if (state->pattern)
    patterns_.erase(*state->pattern);
  active_channels_[slot(kind)].erase(hash_name(name), get_active_channels(kind).find(name));
  keyspace_.actors().stop(*state);
}

std::vector<std::string> channel_actors::subscriptions(const session& subscriber,
                                                       actor_kind kind) const {
  std::vector<std::string> names;
  for (const auto& [state, position] : subscriber.subscriptions_[slot(kind)])
    names.emplace_back(state->name());
  return names;
}

void channel_actors::remove_session(session& subscriber) {
  for (const auto kind : {actor_kind::channel, actor_kind::shard_channel, actor_kind::pattern})
    for (const std::string& name : subscriptions(subscriber, kind))
      unsubscribe(subscriber, kind, name);
}

bool channel_actors::may_reach(std::string_view channel) const {
  return relays_events || find(actor_kind::channel, channel) != nullptr ||
         patterns_.has_match(channel);
}

std::size_t channel_actors::publish(std::uint64_t awaited_position, actor_kind kind,
                                    std::string_view channel, std::string_view payload) {
  publication message{.channel = channel, .payload = payload, .awaited_position = awaited_position};
  if (relay != nullptr)
    relay->relay(awaited_position, kind, channel, payload);
  std::size_t deliveries = 0;
  const auto fan_out = [&](channel_state& via) {
    keyspace_.executor().set_current_actor(&via);
    if (payload.size() >= publication::shared_payload_bytes && !message.payload_block) {
      message.payload_block = keyspace_.context().share(message.payload);
    }
    message.serial = ++last_serial_;
    message.via = &via;
    for (session* subscriber : via.subscribers)
      subscriber->deliver(message);
    deliveries += via.subscribers.size();
  };
  if (channel_state* state = find(kind, channel))
    fan_out(*state);
  if (kind == actor_kind::channel) {
    patterns_.for_each_candidate(channel, [&](const glob& pattern, channel_state* state) {
      if (pattern.matches(channel))
        fan_out(*state);
    });
  }
  return deliveries;
}

} // namespace troupe
