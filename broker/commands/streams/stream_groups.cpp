// XGROUP, which creates and deletes consumer groups and consumers.

#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/streams/stream_syntax.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace stream_groups_family {
namespace {

struct group_options {
  bool creates_stream = false;
  std::int64_t entries_read = group_position::unknown;
};

std::expected<group_options, error> parse_options(const command_context& context, arguments rest,
                                                  bool accepts_mkstream) {
  group_options parsed;
  for (option_reader options{rest}; !options.is_done();) {
    if (accepts_mkstream && options.take_option("MKSTREAM")) {
      parsed.creates_stream = true;
    } else if (options.take_option("ENTRIESREAD", 1)) {
      parsed.entries_read = TRY(parse_integer(options.take_argument()));
      if (parsed.entries_read < group_position::unknown)
        return error{"value for ENTRIESREAD must be positive or -1"};
    } else {
      return make_subcommand_syntax_error(context);
    }
  }
  return parsed;
}

error make_missing_stream_error() {
  return error{"The XGROUP subcommand requires the key to exist. Note that for CREATE you may want "
               "to use the MKSTREAM option to create an empty stream automatically."};
}

std::expected<const stream_group*, error> require_stream_and_group(const stream_key& target,
                                                                   std::string_view name) {
  if (!target.exists())
    return make_missing_stream_error();
  return require_group_of_existing_stream(target, name);
}

std::expected<void, error> create_group(command_context& context, stream_key& target,
                                        std::string_view name, std::string_view start,
                                        arguments rest) {
  const group_options options = TRY(parse_options(context, rest, true));
  if (!target.exists() && !options.creates_stream)
    return make_missing_stream_error();
  const stream_id id = start == "$" ? target->history.last_id : TRY(parse_id(start));
  if (target.find_group(name) != nullptr)
    return error{errc::busy_group, "Consumer Group name already exists"};
  context.reply.write_ok();
  if (!target.exists())
    target.set_history({}, 0, {});
  target.set_group(name, id, options.entries_read);
  target.notify(event_class::stream, "xgroup-create");
  return {};
}

std::expected<void, error> set_group_position(command_context& context, stream_key& target,
                                              std::string_view name, std::string_view start,
                                              arguments rest) {
  const group_options options = TRY(parse_options(context, rest, false));
  TRY(require_stream_and_group(target, name));
  const stream_id id = start == "$" ? target->history.last_id : TRY(parse_id_or_extreme(start));
  context.reply.write_ok();
  target.set_group(name, id, options.entries_read);
  target.notify(event_class::stream, "xgroup-setid");
  return {};
}

std::expected<void, error> destroy_group(command_context& context, stream_key& target,
                                         std::string_view name) {
  if (!target.exists())
    return make_missing_stream_error();
  const bool exists = target.find_group(name) != nullptr;
  context.reply.write_integer(exists ? 1 : 0);
  if (exists) {
    target.remove_group(name);
    target.notify(event_class::stream, "xgroup-destroy");
  }
  return {};
}

std::expected<void, error> create_consumer(command_context& context, stream_key& target,
                                           std::string_view group, std::string_view name) {
  const bool is_new = !TRY(require_stream_and_group(target, group))->consumers.contains(name);
  context.reply.write_integer(is_new ? 1 : 0);
  if (is_new)
    target.touch_consumer(group, name, get_now_ms(context));
  return {};
}

std::expected<void, error> delete_consumer(command_context& context, stream_key& target,
                                           std::string_view group, std::string_view name) {
  const stream_consumer* consumer =
      find_by_name(TRY(require_stream_and_group(target, group))->consumers, name);
  context.reply.write_count(consumer != nullptr ? consumer->pending.size() : 0);
  if (consumer != nullptr) {
    target.remove_consumer(group, name);
    target.notify(event_class::stream, "xgroup-delconsumer");
  }
  return {};
}

constexpr command_spec commands[] = {
    {"XGROUP", "subcommand [argument ...]", 0, {}, "Manages the consumer groups of streams."},
    {"XGROUP CREATE", "key group <id|$> [MKSTREAM] [ENTRIESREAD entries-read]",
     flag::write | flag::grows, key_after_subcommand,
     "Creates a consumer group that reads the entries after an id.", run<create_group>,
     key_use::inserts},
    {"XGROUP SETID", "key group <id|$> [ENTRIESREAD entries-read]", flag::write,
     key_after_subcommand, "Sets a consumer group's last delivered id.", run<set_group_position>,
     key_use::updates},
    {"XGROUP DESTROY", "key group", flag::write, key_after_subcommand,
     "Removes a group with its consumers and pending entries.", run<destroy_group>,
     key_use::deletes},
    {"XGROUP CREATECONSUMER", "key group consumer", flag::write | flag::grows, key_after_subcommand,
     "Adds a consumer to a group.", run<create_consumer>, key_use::inserts},
    {"XGROUP DELCONSUMER", "key group consumer", flag::write, key_after_subcommand,
     "Removes a consumer, and returns its number of pending entries.", run<delete_consumer>,
     key_use::deletes},
    make_help_command("XGROUP HELP"),
};

} // namespace
} // namespace stream_groups_family

command_list get_stream_group_commands() {
  return stream_groups_family::commands;
}

} // namespace troupe
