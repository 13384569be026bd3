#include "actors/pubsub/key_events.hpp"

#include "actors/pubsub/channel_actors.hpp"
#include "store/keys/database.hpp"
#include "store/keys/key.hpp"

#include <fmt/format.h>

namespace troupe {

void key_events::select(event_selection selection) {
  selection_ = selection;
  context_.published_events = selection.published();
}

void key_events::on_key_event(const key& subject, std::string_view event) {
  if (channels_.get_active_channels(actor_kind::channel).empty() &&
      channels_.get_active_channels(actor_kind::pattern).empty() && !channels_.relays_events)
    return;
  const journal* log = context_.log;
  const log_position awaited = log == nullptr ? 0 : log->last() + (log->has_open_record() ? 1 : 0);
  const fmt::format_int db{subject.get_database().index()};
  const auto send = [&](std::string_view prefix, std::string_view topic, std::string_view message) {
    fmt::memory_buffer channel;
    for (const std::string_view part : {prefix, {db.data(), db.size()}, {"__:"}, topic})
      channel.append(part);
    channels_.publish(awaited, actor_kind::channel, {channel.data(), channel.size()}, message);
  };
  if (selection_.by_key)
    send("__keyspace@", subject.name(), event);
  if (selection_.by_event)
    send("__keyevent@", event, subject.name());
}

} // namespace troupe
