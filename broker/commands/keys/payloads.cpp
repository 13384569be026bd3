#include "actors/actor_keyspace.hpp"
#include "broker/access/redaction.hpp"
#include "broker/commands/expiry_time.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/rdb/output.hpp"
#include "store/rdb/payload.hpp"

#include <fmt/core.h>

namespace troupe {

namespace payloads_family {
namespace {

std::expected<void, error> dump_key(command_context& context, key& source) {
  if (source.holds(value_type::queue))
    return error{errc::wrong_type,
                 fmt::format("A job queue cannot be dumped: key '{}' has no RDB representation",
                             source.name())};
  rdb::has_value(source) ? context.reply.write_bulk(rdb::write_payload(source))
                         : context.reply.write_null();
  return {};
}

struct restore_options {
  bool replace = false;
  bool absolute = false;
  std::optional<std::int64_t> idle_seconds;
  std::optional<std::int64_t> frequency;
};

std::expected<restore_options, error> parse_restore_options(arguments rest) {
  restore_options parsed;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("REPLACE")) {
      parsed.replace = true;
    } else if (options.take_option("ABSTTL")) {
      parsed.absolute = true;
    } else if (!parsed.frequency && options.take_option("IDLETIME", 1)) {
      parsed.idle_seconds = TRY(parse_integer(options.take_argument()));
      if (parsed.idle_seconds < 0)
        return error{"Invalid IDLETIME value, must be >= 0"};
    } else if (!parsed.idle_seconds && options.take_option("FREQ", 1)) {
      parsed.frequency = TRY(parse_integer(options.take_argument()));
      if (parsed.frequency < 0 || parsed.frequency > UINT8_MAX)
        return error{"Invalid FREQ value, must be >= 0 and <= 255"};
    } else {
      return make_syntax_error();
    }
  }
  return parsed;
}

std::expected<void, error> restore_key(command_context& context, key& target,
                                       std::string_view ttl_text, std::string_view payload,
                                       arguments rest) {
  const restore_options parsed = TRY(parse_restore_options(rest));
  if (!parsed.replace && target.exists())
    return error{errc::busy_key, "Target key name already exists."};
  const std::int64_t ttl = TRY(parse_integer(ttl_text));
  if (ttl < 0)
    return error{"Invalid TTL value, must be >= 0"};
  std::optional<due_time> expiry;
  if (ttl > 0)
    expiry = TRY(to_expiry_time(context, ttl, parsed.absolute ? at_ms : in_ms));

  std::expected<void, error> memory_status;
  const auto can_allocate = [&](std::size_t bytes) {
    memory_status = context.keyspace.limits().check_memory(bytes);
    return static_cast<bool>(memory_status);
  };
  rdb::input in{payload, can_allocate};
  auto decoded = rdb::read_payload(in);
  TRY(std::move(memory_status));
  const rdb::value contents = TRY(std::move(decoded));
  // The log stores the value uncompressed.
  TRY(context.keyspace.limits().check_write(in.charged(), write_kind::grows));

  context.reply.write_ok();
  const bool existed = target.exists();
  if (expiry && context.is_due(*expiry))
    target.erase();
  else
    rdb::store_value(contents, target, expiry);
  if (!target.exists()) {
    if (existed)
      target.notify(event_class::generic, "del");
    return {};
  }
  if (parsed.idle_seconds)
    target.set_idle_time(std::chrono::seconds{*parsed.idle_seconds});
  if (parsed.frequency)
    target.set_frequency(*parsed.frequency);
  target.notify(event_class::generic, "restore");
  return {};
}

std::expected<void, error> reject_migrate(command_context& /*context*/) {
  return error{
      "MIGRATE is not supported: clients cannot open outbound connections from this server. "
      "Use DUMP and RESTORE"};
}

void visit_migrate_keys(arguments args, key_visitor visit) {
  const auto is_keys_keyword = [](std::string_view arg) { return equals_ignore_case(arg, "KEYS"); };
  if (const auto keyword = std::ranges::find_if(args, is_keys_keyword); keyword != args.end())
    std::for_each(keyword + 1, args.end(), visit);
}

void redact_migrate_credentials(mutable_arguments args) {
  constexpr std::size_t first_option_index = 6;
  redact_option_values(args, first_option_index, "AUTH", 1);
  redact_option_values(args, first_option_index, "AUTH2", 2);
}

constexpr command_spec commands[] = {
    command_spec{"DUMP", "key", flag::read, one_key,
                 "Serializes a value in Redis's format, for RESTORE on Troupe, Redis or Valkey.",
                 run<dump_key>}
        .with_categories(category::keyspace),
    command_spec{
        "RESTORE",
        "key ttl-milliseconds payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
        flag::write | flag::grows, one_key,
        "Creates a key from a DUMP payload of Troupe, Redis or Valkey.", run<restore_key>,
        key_use::overwrites}
        .with_categories(category::keyspace | category::dangerous),
    command_spec{"MIGRATE",
                 "host port key db timeout [option ...]",
                 flag::connection,
                 {.first = 3, .last = 3, .step = 1, .visit_option_keys = visit_migrate_keys},
                 "Is refused. Use DUMP and RESTORE.",
                 reject_migrate,
                 key_use::takes}
        .with_categories(category::keyspace | category::write | category::dangerous)
        .with_redaction(redact_migrate_credentials),
};

} // namespace
} // namespace payloads_family

command_list get_payload_commands() {
  return payloads_family::commands;
}

} // namespace troupe
