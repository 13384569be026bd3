#include "actors/actor_keyspace.hpp"
#include "broker/access/key_access.hpp"
#include "broker/commands/cluster_checks.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/jobs/job_options.hpp"
#include "broker/commands/keyspace_dependencies.hpp"
#include "broker/commands/scanning.hpp"
#include "broker/commands/source_keys.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/jobs/queue_copy.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>

namespace troupe {

namespace keys_family {
namespace {

std::expected<database*, error> get_database(const command_context& context, std::int64_t index) {
  if (index < 0 || index >= context.keyspace.database_count())
    return error{"DB index is out of range"};
  return &context.keyspace.db(index);
}

error make_same_object_error() {
  return error{"source and destination objects are the same"};
}

/// A queue cannot be overwritten, and can be moved or copied only if nothing references it by name.
/// It keeps its EVENTS setting, so the caller needs write permission on that stream.
std::expected<void, error> check_transfer(const command_context& context, const key& source,
                                          const key& target) {
  if (target.holds(queue_key::kind))
    return make_wrong_type_error();
  if (!source.holds(queue_key::kind))
    return {};
  const queue_key queue{source};
  if (!queue->events_key().empty() && !has_write_permission(context, queue->events_key()))
    return make_key_denied_error();
  return make_job_rules(context, dependency<queue_actors>::get(context))
      .lifecycle()
      .check_movable(queue);
}

/// As in Redis, overwriting a key publishes the `new` event.
void notify_replacement(const key& target, bool replaced) {
  if (replaced)
    target.notify(event_class::new_key, "new");
}

void delete_keys(command_context& context, arguments names) {
  std::size_t deleted_count = 0;
  for (const std::string_view name : names) {
    key target = context.open(name);
    if (!target.exists())
      continue;
    ++deleted_count;
    if (queue_key queue{target}; queue.holds(queue_key::kind))
      make_job_rules(context, dependency<queue_actors>::get(context))
          .lifecycle()
          .erase_queue(queue);
    else
      target.erase();
    target.notify(event_class::generic, "del");
  }
  context.reply.write_count(deleted_count);
}

void count_existing_keys(command_context& context, arguments names) {
  std::size_t found = 0;
  for (const std::string_view name : names)
    found += context.inspect(name).exists();
  context.reply.write_count(found);
}

/// Updates the access time even under CLIENT NO-TOUCH.
void touch_keys(command_context& context, arguments names) {
  const bool no_touch = std::exchange(context.db().context().no_touch, false);
  const absl::Cleanup restore = [&] { context.db().context().no_touch = no_touch; };
  context.reply.write_integer(std::ranges::count_if(
      names, [&](std::string_view name) { return context.open(name).exists(); }));
}

void get_type(command_context& context, std::string_view name) {
  const key source = context.inspect(name);
  context.reply.write_status(source.exists() ? get_type_name(source.type()) : "none");
}

template <bool Replace>
std::expected<void, error> rename_key(command_context& context, key& source, key& target) {
  if (!source.exists())
    return make_no_such_key_error();
  const bool applies = source.name() != target.name() && (Replace || !target.exists());
  if (Replace)
    context.reply.write_ok();
  else
    context.reply.write_integer(applies);
  if (applies) {
    TRY(check_transfer(context, source, target));
    const bool replaces = target.exists();
    source.move_to(target);
    notify_replacement(target, replaces);
    source.notify(event_class::generic, "rename_from");
    target.notify(event_class::generic, "rename_to");
    if (queue_key queue{target}; queue.holds(queue_key::kind))
      make_job_rules(context, dependency<queue_actors>::get(context))
          .lifecycle()
          .mark_renamed(queue);
  }
  return {};
}

std::expected<void, error> move_key(command_context& context, key& source, std::int64_t index) {
  database* target_database = TRY(get_database(context, index));
  if (target_database == &context.db())
    return make_same_object_error();
  key target{*target_database, source.name()};
  TRY(context.keyspace.failures().check_writable(target));
  const bool applies = source.exists() && !target.exists();
  context.reply.write_integer(applies);
  if (applies) {
    TRY(check_transfer(context, source, target));
    source.move_to(target);
    source.notify(event_class::generic, "move_from");
    target.notify(event_class::generic, "move_to");
  }
  return {};
}

std::expected<void, error> copy_key(command_context& context, key& source, std::string_view name,
                                    arguments rest) {
  database* target_database = &context.db();
  bool replace = false;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("REPLACE"))
      replace = true;
    else if (options.take_option("DB", 1))
      target_database = TRY(get_database(context, TRY(parse_integer(options.take_argument()))));
    else
      return make_syntax_error();
  }
  if (target_database == &context.db() && name == source.name())
    return make_same_object_error();
  key target{*target_database, name};
  TRY(context.keyspace.failures().check_writable(target));
  notify_if_missing(context, source);
  const bool applies = source.exists() && (replace || !target.exists());
  context.reply.write_integer(applies);
  if (applies) {
    TRY(check_transfer(context, source, target));
    const bool replaces = target.exists();
    if (queue_key queue{target}; source.holds(queue_key::kind)) {
      queue.erase();
      copy_queue(queue_key{source}, queue);
    } else {
      source.copy_to(target);
    }
    notify_replacement(target, replaces);
    target.notify(event_class::generic, "copy_to");
  }
  return {};
}

void write_key_names(command_context& context, const std::vector<std::string_view>& names) {
  for (const std::string_view name : names)
    context.reply.write_bulk(name);
}

std::expected<void, error> list_matching_keys(command_context& context, std::string_view text) {
  const glob pattern = TRY(glob::compile(text));
  std::vector<std::string_view> names;
  context.db().entries().for_each([&](const entry* item) {
    if (!context.db().context().has_expired(*item) && pattern.matches(item->name()))
      names.push_back(item->name());
  });
  context.reply.begin_array(names.size());
  write_key_names(context, names);
  return {};
}

std::expected<void, error> scan_keys(command_context& context, std::string_view cursor_text,
                                     arguments rest) {
  const std::uint64_t cursor = TRY(parse_cursor(cursor_text));
  const scan_options options = TRY(parse_scan_options(rest, std::nullopt));
  const auto has_type = [&](const entry* item) {
    const std::string_view name = get_type_name(item->type());
    return !options.type || absl::EqualsIgnoreCase({name.data(), name.size()},
                                                   {options.type->data(), options.type->size()});
  };
  std::vector<std::string_view> names;
  const std::uint64_t next =
      context.db().entries().scan(cursor, options.count, [&](const entry* item) {
        if (!context.db().context().has_expired(*item) && has_type(item) &&
            options.matches_pattern(item->name()))
          names.push_back(item->name());
      });
  begin_scan_reply(context.reply, next, names.size());
  write_key_names(context, names);
  return {};
}

/// After `max_attempts` expired keys it returns an expired key, as a Redis replica does.
void get_random_key(command_context& context) {
  constexpr int max_attempts = 1000;
  for (int attempts = 1; !context.db().entries().empty(); ++attempts) {
    const std::string name{context.db().entries().random_item(context.random())->name()};
    if (key{context.db(), name}.exists() ||
        attempts == max_attempts) // Opening an expired key deletes it.
      return context.reply.write_bulk(name);
  }
  context.reply.write_null();
}

std::expected<void, error> select_database(command_context& context, std::int64_t index) {
  context.caller.db = TRY(get_database(context, index))->index();
  context.reply.write_ok();
  return {};
}

std::expected<void, error> swap_databases(command_context& context, std::string_view first_text,
                                          std::string_view second_text) {
  const auto first = to_integer(first_text);
  const auto second = to_integer(second_text);
  if (!first || !second)
    return make_error("invalid {} DB index", first ? "second" : "first");
  database* first_database = TRY(get_database(context, *first));
  database* second_database = TRY(get_database(context, *second));
  context.reply.write_ok();
  context.keyspace.swap(*first_database, *second_database);
  return {};
}

void get_database_size(command_context& context) {
  context.reply.write_count(context.db().entries().size());
}

template <bool AllDatabases>
std::expected<void, error> flush_databases(command_context& context, arguments rest) {
  option_reader options{rest};
  const bool is_sync = options.take_option("SYNC");
  if (!is_sync)
    options.take_option("ASYNC");
  if (!options.is_done())
    return make_syntax_error();
  context.reply.write_ok();
  for (std::uint32_t index = 0; index < context.keyspace.database_count(); ++index)
    if (AllDatabases || index == context.db().index())
      context.keyspace.flush(context.keyspace.db(index), !AllDatabases);
  if (is_sync)
    context.keyspace.context().garbage.free_all();
  return {};
}

constexpr auto reads = flag::read | flag::fast;
constexpr auto moves = flag::write | flag::fast | flag::accepts_queue_keys;
constexpr auto deletes = flag::write | flag::deletes;

constexpr command_spec commands[] = {
    command_spec{"DEL", "key [key ...]", deletes | flag::fast, all_keys,
                 "Deletes keys. A large value's memory is freed in the background.",
                 run<delete_keys>, key_use::removes}
        .with_categories(0, category::fast),
    {"UNLINK", "key [key ...]", deletes | flag::fast, all_keys, "The same as DEL.",
     run<delete_keys>, key_use::removes},
    {"EXISTS", "key [key ...]", reads, all_keys, "Counts how many of the keys exist.",
     run<count_existing_keys>, key_use::measures},
    {"TOUCH", "key [key ...]", reads, all_keys,
     "Updates the access time of keys, and counts those that exist.", run<touch_keys>,
     key_use::measures},
    {"TYPE", "key", reads, one_key, "Returns the type of a key's value.", run<get_type>,
     key_use::measures},
    command_spec{"RENAME", "key newkey", moves, two_keys,
                 "Renames a key, overwriting the destination.", run<rename_key<true>>,
                 key_uses(key_use::takes, key_use::overwrites)}
        .with_categories(0, category::fast),
    {"RENAMENX", "key newkey", moves, two_keys, "Renames a key if the destination does not exist.",
     run<rename_key<false>>, key_uses(key_use::takes, key_use::creates)},
    command_spec{"MOVE", "key db", moves, one_key,
                 "Moves a key to another database if it does not exist there.", run<move_key>}
        .with_cluster_check(reject_in_cluster),
    command_spec{"COPY", "source destination [DB db] [REPLACE]",
                 flag::write | flag::grows | flag::accepts_queue_keys, two_keys,
                 "Copies a value and its expiry time.", run<copy_key>,
                 key_uses(key_use::reads, key_use::overwrites)}
        .with_cluster_check(check_copy_in_cluster),
    command_spec{"KEYS",
                 "pattern",
                 flag::read,
                 {},
                 "Lists all keys that match a glob.",
                 run<list_matching_keys>}
        .with_categories(category::dangerous),
    {"SCAN",
     "cursor [MATCH pattern] [COUNT count] [TYPE type]",
     flag::read,
     {},
     "Iterates over keys with a cursor.",
     run<scan_keys>},
    {"RANDOMKEY", "", flag::read, {}, "Returns a random key.", run<get_random_key>},
    command_spec{"SELECT",
                 "index",
                 flag::fast | flag::idempotent,
                 {},
                 "Switches this connection to another database.",
                 run<select_database>}
        .with_categories(category::connection, category::keyspace)
        .with_cluster_check(check_select_in_cluster),
    command_spec{"SWAPDB",
                 "index1 index2",
                 flag::write,
                 {},
                 "Exchanges the keys of two databases.",
                 run<swap_databases>}
        .with_categories(category::keyspace | category::fast | category::dangerous)
        .with_cluster_check(reject_in_cluster),
    command_spec{
        "DBSIZE", "", reads, {}, "Counts the keys of the database.", run<get_database_size>}
        .with_categories(category::keyspace),
    command_spec{"FLUSHDB",
                 "[ASYNC|SYNC]",
                 deletes,
                 {},
                 "Deletes all keys of the database except job queues. Only SYNC frees memory "
                 "before replying.",
                 run<flush_databases<false>>}
        .with_categories(category::keyspace | category::dangerous),
    command_spec{"FLUSHALL",
                 "[ASYNC|SYNC]",
                 deletes,
                 {},
                 "Deletes all keys of all databases.",
                 run<flush_databases<true>>}
        .with_categories(category::keyspace | category::dangerous),
};

} // namespace
} // namespace keys_family

command_list get_key_commands() {
  return keys_family::commands;
}

} // namespace troupe
