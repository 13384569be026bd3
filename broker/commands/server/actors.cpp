#include "broker/access/key_access.hpp"
#include "broker/commands/connection_replies.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/scanning.hpp"
#include "broker/commands/typed_handler.hpp"

#include <ranges>
#include <stdexcept>

namespace troupe {

namespace actors_family {
namespace {

constexpr std::string_view kind_names[] = {"channel", "shardchannel", "pattern", "key"};

constexpr std::size_t max_listed_subscribers = 1000;

/// Consumes a channel kind if the next argument is one and a name follows it.
std::optional<actor_kind> take_channel_kind(option_reader& options) {
  if (options.take_option("CHANNEL", 1))
    return actor_kind::channel;
  if (options.take_option("SHARDCHANNEL", 1))
    return actor_kind::shard_channel;
  return options.take_option("PATTERN", 1) ? std::optional{actor_kind::pattern} : std::nullopt;
}

/// Returns null if the key has no active actor, or if its actor is retained only in case the key is
/// recreated.
key_state* find_live_actor(command_context& context, std::string_view name) {
  key_state* state = context.keyspace.keys().find(context.db().index(), name, hash_name(name));
  return state != nullptr && (state->is_awaited() || context.db().holds(name)) ? state : nullptr;
}

/// `state` is null for a passivated key. The caller adds `extra_field_count` more fields to the
/// map.
void describe_actor(command_context& context, actor_kind kind, std::string_view name,
                    actor_state* state, std::size_t extra_field_count = 0) {
  const auto* as_key = kind == actor_kind::key ? static_cast<key_state*>(state) : nullptr;
  const auto* as_channel = kind != actor_kind::key ? static_cast<channel_state*>(state) : nullptr;
  const failure_record* failures = state != nullptr ? state->failures.get() : nullptr;
  const auto write_count = [&](std::string_view field, std::size_t value) {
    context.reply.write_label(field);
    context.reply.write_count(value);
  };
  context.reply.begin_map(10 + extra_field_count);
  context.reply.write_label("name");
  context.reply.write_bulk(name);
  context.reply.write_label("kind");
  context.reply.write_label(kind_names[static_cast<std::size_t>(kind)]);
  context.reply.write_label("state");
  context.reply.write_label(state != nullptr ? "live" : "resting");
  context.reply.write_label("id");
  state != nullptr ? context.reply.write_count(supervisor::get_actor_id(*state))
                   : context.reply.write_null();
  write_count("restarts", failures != nullptr ? failures->restarts : 0);
  write_count("waiters", as_key != nullptr ? as_key->waiters : 0);
  write_count("watchers", as_key != nullptr ? as_key->watches.size() : 0);
  write_count("subscribers", as_channel != nullptr ? as_channel->subscribers.size() : 0);
  write_count("suspended", failures != nullptr && failures->suspended ? 1 : 0);
  context.reply.write_label("last-failure");
  failures != nullptr ? context.reply.write_bulk(failures->last_error) : context.reply.write_null();
  if (state != nullptr)
    state->observed = true;
}

std::expected<void, error> get_actor_info(command_context& context, channel_actors& channels,
                                          arguments rest) {
  option_reader options{rest};
  const actor_kind kind = take_channel_kind(options).value_or(actor_kind::key);
  const std::string_view name = options.take_argument();
  if (!options.is_done())
    return make_syntax_error();
  if (kind == actor_kind::key && !has_any_key_permission(context, name))
    return make_key_denied_error();
  actor_state* state = kind == actor_kind::key
                           ? static_cast<actor_state*>(find_live_actor(context, name))
                           : channels.find(kind, name);
  if (state != nullptr || (kind == actor_kind::key && context.db().holds(name)))
    describe_actor(context, kind, name, state);
  else
    context.reply.write_null();
  return {};
}

/// Unlike TYPE and PTTL, this does not activate the key's actor.
void peek_key(command_context& context, std::string_view name) {
  key_state* state = find_live_actor(context, name);
  const entry* stored =
      context.db().holds(name) ? context.db().entries().find(name).get() : nullptr;
  if (state == nullptr && stored == nullptr)
    return context.reply.write_null();
  describe_actor(context, actor_kind::key, name, state, 2);
  const map_fields fields{context.reply};
  const auto expiry = stored != nullptr ? stored->expiry() : std::nullopt;
  fields.label("type", stored != nullptr ? get_type_name(stored->type()) : "none");
  fields.number("ttl",
                expiry ? (context.get_clock().resolve(*expiry) - context.now()).count() : -1);
}

std::expected<void, error> list_actors(command_context& context, channel_actors& channels,
                                       arguments rest) {
  option_reader options{rest};
  const glob pattern =
      TRY(glob::compile(options.take_option("MATCH", 1) ? options.take_argument() : "*"));
  if (!options.is_done())
    return make_syntax_error();
  std::vector<actor_state*> found;
  context.keyspace.keys().get_active_keys(context.db().index()).for_each([&](key_state* state) {
    if (pattern.matches(state->name()) && has_any_key_permission(context, state->name()) &&
        find_live_actor(context, state->name()) != nullptr)
      found.push_back(state);
  });
  for (const auto kind : {actor_kind::channel, actor_kind::shard_channel, actor_kind::pattern}) {
    channels.get_active_channels(kind).for_each([&](channel_state* state) {
      if (pattern.matches(state->name()))
        found.push_back(state);
    });
  }
  context.reply.begin_array(found.size());
  for (actor_state* state : found)
    describe_actor(context, state->kind, state->name(), state);
  return {};
}

std::expected<actor_kind, error> parse_channel_kind(option_reader& options) {
  if (const auto kind = take_channel_kind(options))
    return *kind;
  return error{"the kind must be CHANNEL, SHARDCHANNEL or PATTERN"};
}

std::expected<void, error> scan_actors(command_context& context, channel_actors& channels,
                                       arguments rest) {
  option_reader options{rest};
  const actor_kind kind = TRY(parse_channel_kind(options));
  const std::uint64_t cursor = TRY(parse_cursor(options.take_argument()));
  const scan_options requested = TRY(parse_scan_options(options.rest(), value_type::set));
  std::vector<channel_state*> found;
  const std::uint64_t next =
      channels.get_active_channels(kind).scan(cursor, requested.count, [&](channel_state* state) {
        if (requested.matches_pattern(state->name()))
          found.push_back(state);
      });
  begin_scan_reply(context.reply, next, found.size());
  for (channel_state* state : found)
    describe_actor(context, kind, state->name(), state);
  return {};
}

std::expected<void, error> list_subscribers(command_context& context, channel_actors& channels,
                                            client_registry& clients, arguments rest) {
  option_reader options{rest};
  const actor_kind kind = TRY(parse_channel_kind(options));
  std::vector<const client*> found;
  if (const channel_state* channel = channels.find(kind, options.take_argument()))
    for (const session* subscriber :
         channel->subscribers | std::views::take(max_listed_subscribers))
      if (const client* peer = clients.find(subscriber->client_id))
        found.push_back(peer);
  context.reply.begin_array(found.size());
  for (const client* peer : found)
    begin_connection_map(context.reply, *peer, 0);
  return {};
}

void resume_key(command_context& context, std::string_view name) {
  key_state* state = find_live_actor(context, name);
  if (state != nullptr) {
    context.keyspace.failures().resume(*state);
    context.keyspace.keys().mark_dirty(*state);
  }
  context.reply.write_ok();
}

std::expected<void, error> check_debug_allowed(const options& settings) {
  if (!settings.debug_command)
    return error{"DEBUG command not allowed. Start the server with --enable-debug-command yes."};
  return {};
}

std::expected<void, error> crash_actor(command_context& context, const options& settings,
                                       channel_actors& channels, arguments rest) {
  TRY(check_debug_allowed(settings));
  option_reader options{rest};
  const bool is_key_with_fault =
      rest.size() == 2 &&
      (equals_ignore_case(rest[1], "BEFORE-CHANGE") || equals_ignore_case(rest[1], "AFTER-CHANGE"));
  const auto kind = is_key_with_fault ? std::nullopt : take_channel_kind(options);
  const std::string_view name = options.take_argument();
  if (!is_key_with_fault && !options.is_done())
    return make_syntax_error();
  if (kind) {
    channel_state* channel = channels.find(*kind, name);
    if (channel == nullptr)
      return error{"no such channel"};
    context.keyspace.executor().set_current_actor(&*channel);
  } else if (const key target = context.open(name);
             !target.exists() && !find_live_actor(context, name)) {
    return make_no_such_key_error();
  } else if (is_key_with_fault) {
    key_state& state = context.keyspace.keys().activate(target);
    state.fault = options.take_option("BEFORE-CHANGE") ? injected_fault::before_change
                                                       : injected_fault::after_change;
    context.keyspace.keys().mark_dirty(state);
    context.reply.write_ok();
    return {};
  }
  throw std::runtime_error{"DEBUG CRASH-ACTOR"};
}

constexpr command_spec commands[] = {
    {"ACTOR", "subcommand [argument ...]", 0, {}, "Shows and manages key and channel actors."},
    {"ACTOR INFO",
     "[CHANNEL|SHARDCHANNEL|PATTERN] name",
     flag::fast,
     {},
     "Describes the actor of a key or channel, without activating it.",
     run<get_actor_info>},
    {"ACTOR PEEK", "key", flag::read | flag::fast, key_after_subcommand,
     "Describes a key's actor, type and time to live, without activating it.", run<peek_key>},
    {"ACTOR LIST",
     "[MATCH pattern]",
     flag::admin,
     {},
     "Describes the live actors of this database's keys, and of all channels and patterns.",
     run<list_actors>},
    {"ACTOR SCAN",
     "<CHANNEL|SHARDCHANNEL|PATTERN> cursor [MATCH pattern] [COUNT count]",
     flag::pubsub,
     {},
     "Iterates over the actors of channels or patterns.",
     run<scan_actors>},
    {"ACTOR SUBSCRIBERS",
     "<CHANNEL|SHARDCHANNEL|PATTERN> name",
     flag::admin | flag::connection,
     {},
     "Shows up to 1,000 of the subscribers of a channel or pattern.",
     run<list_subscribers>},
    {"ACTOR RESUME", "key", flag::admin, key_after_subcommand,
     "Lets a key that was suspended after repeated failures take writes again.", run<resume_key>,
     key_use::updates},
    make_help_command("ACTOR HELP"),
    command_spec{"DEBUG", "subcommand [argument ...]", 0, {}, "Tools for testing, off by default."}
        .with_categories(category::admin | category::dangerous),
    {"DEBUG CRASH-ACTOR",
     "<key [BEFORE-CHANGE|AFTER-CHANGE]|<CHANNEL|SHARDCHANNEL|PATTERN> name>",
     flag::admin | flag::connection | flag::needs_data,
     {},
     "Makes an actor throw, now or at the key's next write. AFTER-CHANGE stops the "
     "server.",
     run<crash_actor>},
    make_help_command("DEBUG HELP"),
};

} // namespace
} // namespace actors_family

command_list get_actor_commands() {
  return actors_family::commands;
}

} // namespace troupe
