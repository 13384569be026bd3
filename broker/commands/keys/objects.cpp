// OBJECT subcommands. They neither update access statistics nor count as a keyspace miss.

#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/containers/packed_integers.hpp"
#include "store/containers/timed_fields.hpp"

namespace troupe {

namespace objects_family {
namespace {

constexpr std::size_t max_embedded_string_bytes = 44;

/// Returns the name of the closest Redis encoding.
std::string_view get_encoding_name(const entry& stored) {
  const bool is_large = stored.on_heap();
  const std::string_view packed = stored.payload();
  switch (stored.type()) {
  case value_type::string:
    if (is_large || packed.size() > max_embedded_string_bytes)
      return "raw";
    return to_integer(packed) ? "int" : "embstr";
  case value_type::list:
    return is_large ? "quicklist" : "listpack";
  case value_type::hash:
    return is_large                               ? "hashtable"
           : timed_fields::is_encoding_of(packed) ? "listpackex"
                                                  : "listpack";
  case value_type::set:
    return is_large ? "hashtable" : packed_integers::is_encoding_of(packed) ? "intset" : "listpack";
  case value_type::zset:
    return is_large ? "skiplist" : "listpack";
  default:
    return get_type_name(stored.type());
  }
}

std::expected<void, error> get_encoding(command_context& context, const entry& stored) {
  context.reply.write_bulk(get_encoding_name(stored));
  return {};
}

std::expected<void, error> get_refcount(command_context& context, const entry& /*stored*/) {
  context.reply.write_integer(1);
  return {};
}

error make_not_tracked_error(std::string_view reason) {
  return make_error(
      "An LFU maxmemory policy is {} not tracked. Please note that when switching between "
      "policies at runtime LRU and LFU data will take some time to adjust.",
      reason);
}

std::expected<void, error> get_idle_time(command_context& context, const entry& stored) {
  const access_clock& clock = context.db().context().access_times;
  if (clock.is_lfu_mode())
    return make_not_tracked_error("selected, idle time");
  const auto idle =
      std::chrono::floor<std::chrono::seconds>(context.now() - clock.get_last_access(stored));
  context.reply.write_integer(std::max<std::int64_t>(idle.count(), 0));
  return {};
}

std::expected<void, error> get_frequency(command_context& context, const entry& stored) {
  const access_clock& clock = context.db().context().access_times;
  if (!clock.is_lfu_mode())
    return make_not_tracked_error("not selected, access frequency");
  context.reply.write_integer(clock.get_frequency(stored));
  return {};
}

template <std::expected<void, error> (*Handler)(command_context&, const entry&)>
std::expected<void, error> inspect_entry(command_context& context) {
  if (const key source{context.db(), context.args[2]}; source.exists())
    return Handler(context, source.get_entry());
  context.reply.write_null();
  return {};
}

constexpr command_spec commands[] = {
    {"OBJECT",
     "subcommand [argument ...]",
     0,
     {},
     "Inspects a key's encoding and access statistics."},
    {"OBJECT ENCODING", "key", flag::read, key_after_subcommand,
     "Returns the closest Redis encoding of a value.", inspect_entry<get_encoding>,
     key_use::measures},
    {"OBJECT FREQ", "key", flag::read, key_after_subcommand,
     "Reads a key's frequency counter, under an LFU policy.", inspect_entry<get_frequency>,
     key_use::measures},
    {"OBJECT IDLETIME", "key", flag::read, key_after_subcommand,
     "Returns the seconds since a key's last access, under a non-LFU policy.",
     inspect_entry<get_idle_time>, key_use::measures},
    {"OBJECT REFCOUNT", "key", flag::read, key_after_subcommand,
     "Returns 1 for an existing key, since values are not shared.", inspect_entry<get_refcount>,
     key_use::measures},
    make_help_command("OBJECT HELP"),
};

} // namespace
} // namespace objects_family

command_list get_object_commands() {
  return objects_family::commands;
}

} // namespace troupe
