#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/keyspace_dependencies.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace pubsub_family {
namespace {

using enum actor_kind;

std::size_t count_subscriptions(const session& caller, actor_kind kind) {
  return kind == shard_channel ? caller.subscriptions(shard_channel)
                               : caller.subscriptions(channel) + caller.subscriptions(pattern);
}

/// Sends a RESP subscriber the confirmation of one change, with its subscription count.
void confirm_subscription(command_context& context, actor_kind kind,
                          std::optional<std::string_view> name) {
  if (context.caller.is_multiplexed)
    return;
  context.reply.begin_push(3);
  context.reply.write_label(get_redis_name(context.spec));
  name ? context.reply.write_bulk(*name) : context.reply.write_null();
  context.reply.write_count(count_subscriptions(context.caller, kind));
}

/// A native subscriber receives only the final count.
void confirm_native_subscriptions(command_context& context, actor_kind kind) {
  if (context.caller.is_multiplexed)
    context.reply.write_count(count_subscriptions(context.caller, kind));
}

template <actor_kind Kind>
std::expected<void, error> subscribe_channels(command_context& context, channel_actors& channels,
                                              arguments names) {
  for (const std::string_view name : names)
    if (Kind == pattern &&
        name.size() > glob::max_wildcard_run) // A shorter pattern is always valid.
      TRY(glob::compile(name));
  for (const std::string_view name : names) {
    channels.subscribe(context.caller, Kind, name);
    confirm_subscription(context, Kind, name);
  }
  confirm_native_subscriptions(context, Kind);
  return {};
}

template <actor_kind Kind>
void unsubscribe_channels(command_context& context, channel_actors& channels, arguments names) {
  const auto unsubscribe_from = [&](const auto& channel_names) {
    for (const std::string_view name : channel_names) {
      channels.unsubscribe(context.caller, Kind, name);
      confirm_subscription(context, Kind, name);
    }
  };
  if (!names.empty())
    unsubscribe_from(names);
  else if (context.caller.subscriptions(Kind) > 0)
    unsubscribe_from(channels.subscriptions(context.caller, Kind));
  else
    confirm_subscription(context, Kind, std::nullopt);
  confirm_native_subscriptions(context, Kind);
}

template <actor_kind Kind>
void publish_message(command_context& context, channel_actors& channels, std::string_view name,
                     std::string_view message) {
  if (message_relay* bus = channels.bus; Kind == channel && bus != nullptr)
    bus->relay(context.caller.awaited_position, Kind, name, message);
  context.reply.write_count(channels.publish(context.caller.awaited_position, Kind, name, message));
}

template <actor_kind Kind>
std::expected<void, error> list_channels(command_context& context, channel_actors& channels,
                                         arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  const glob filter = TRY(glob::compile(rest.empty() ? "*" : rest[0]));
  std::vector<std::string_view> names;
  channels.get_active_channels(Kind).for_each([&](const channel_state* state) {
    if (filter.matches(state->name()))
      names.push_back(state->name());
  });
  context.reply.begin_array(names.size());
  for (const std::string_view name : names)
    context.reply.write_bulk(name);
  return {};
}

template <actor_kind Kind>
void count_subscribers(command_context& context, channel_actors& channels, arguments names) {
  context.reply.begin_array(2 * names.size());
  for (const std::string_view name : names) {
    const channel_state* state = channels.find(Kind, name);
    context.reply.write_bulk(name);
    context.reply.write_count(state != nullptr ? state->subscribers.size() : 0);
  }
}

void count_patterns(command_context& context, channel_actors& channels) {
  context.reply.write_count(channels.get_active_channels(pattern).size());
}

constexpr auto subscription_flags = flag::pubsub | flag::connection | flag::while_subscribed;
constexpr auto publish_flags = flag::pubsub | flag::fast;

constexpr command_spec commands[] = {
    {"SUBSCRIBE",
     "channel [channel ...]",
     subscription_flags | flag::subscribes | flag::idempotent,
     {},
     "Subscribes to channels.",
     run<subscribe_channels<channel>>},
    {"PSUBSCRIBE",
     "pattern [pattern ...]",
     subscription_flags | flag::subscribes | flag::takes_patterns | flag::idempotent,
     {},
     "Subscribes to all channels that match patterns.",
     run<subscribe_channels<pattern>>},
    {"SSUBSCRIBE", "shardchannel [shardchannel ...]",
     subscription_flags | flag::subscribes | flag::idempotent, all_keys,
     "Subscribes to shard channels.", run<subscribe_channels<shard_channel>>},
    {"UNSUBSCRIBE",
     "[channel ...]",
     subscription_flags,
     {},
     "Unsubscribes from some or all channels.",
     run<unsubscribe_channels<channel>>},
    {"PUNSUBSCRIBE",
     "[pattern ...]",
     subscription_flags,
     {},
     "Unsubscribes from some or all patterns.",
     run<unsubscribe_channels<pattern>>},
    {"SUNSUBSCRIBE", "[shardchannel ...]", subscription_flags, all_keys,
     "Unsubscribes from some or all shard channels.", run<unsubscribe_channels<shard_channel>>},
    {"PUBLISH",
     "channel message",
     publish_flags | flag::publishes,
     {},
     "Sends a message to a channel's subscribers, and counts them.",
     run<publish_message<channel>>},
    {"SPUBLISH", "shardchannel message", publish_flags | flag::publishes, one_key,
     "Sends a message to a shard channel's subscribers.", run<publish_message<shard_channel>>},
    {"PUBSUB", "subcommand [argument ...]", 0, {}, "Inspects channels and their subscribers."},
    {"PUBSUB CHANNELS",
     "[pattern]",
     flag::pubsub,
     {},
     "Lists the channels that have subscribers.",
     run<list_channels<channel>>},
    {"PUBSUB SHARDCHANNELS",
     "[pattern]",
     flag::pubsub,
     {},
     "Lists the shard channels that have subscribers.",
     run<list_channels<shard_channel>>},
    {"PUBSUB NUMSUB",
     "[channel ...]",
     flag::pubsub,
     {},
     "Counts the subscribers of channels.",
     run<count_subscribers<channel>>},
    {"PUBSUB SHARDNUMSUB",
     "[shardchannel ...]",
     flag::pubsub,
     {},
     "Counts the subscribers of shard channels.",
     run<count_subscribers<shard_channel>>},
    {"PUBSUB NUMPAT",
     "",
     flag::pubsub,
     {},
     "Counts the patterns that have subscribers.",
     run<count_patterns>},
    make_help_command("PUBSUB HELP").with_categories(0, category::pubsub),
};

} // namespace
} // namespace pubsub_family

command_list get_pubsub_commands() {
  return pubsub_family::commands;
}

} // namespace troupe
