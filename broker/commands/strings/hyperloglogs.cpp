#include "actors/actor_keyspace.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/typed_handler.hpp"
#include "store/types/hyperloglog_key.hpp"

namespace troupe {

namespace hyperloglogs_family {
namespace {

std::expected<hyperloglog_key, error> open_sketch(command_context& context, std::string_view name) {
  const auto sketch = TRY(context.open<hyperloglog_key>(name));
  TRY(sketch.check_format());
  return sketch;
}

/// Returns whether any of the sketches is dense.
std::expected<bool, error> merge_registers(command_context& context, arguments names,
                                           register_array& registers) {
  bool any_dense = false;
  for (const std::string_view name : names) {
    const hyperloglog_key sketch = TRY(open_sketch(context, name));
    any_dense |= sketch.is_dense();
    TRY(sketch.merge_into(registers));
  }
  return any_dense;
}

std::expected<void, error> add_elements(command_context& context, hyperloglog_key& sketch,
                                        arguments elements) {
  TRY(sketch.check_format());
  const bool changed = TRY(sketch.add(elements));
  context.reply.write_integer(changed);
  if (changed)
    sketch.notify(event_class::string, "pfadd");
  return {};
}

std::expected<void, error> count_single_sketch(command_context& context, std::string_view name) {
  hyperloglog_key sketch = TRY(open_sketch(context, name));
  const auto cached_count = sketch.get_cached_count();
  const std::int64_t count = cached_count ? *cached_count : TRY(sketch.count());
  context.reply.write_integer(count);
  // PFCOUNT is a read command, so it skips caching the count whenever a write would be rejected.
  if (!cached_count && !sketch.context().is_frozen() &&
      context.keyspace.failures().check_writable(sketch) &&
      context.keyspace.limits().check_write(name.size() + 2 * sizeof(count), write_kind::grows))
    sketch.set_cached_count(count);
  return {};
}

std::expected<void, error> count_cardinality(command_context& context, arguments names) {
  if (names.size() == 1)
    return count_single_sketch(context, names[0]);
  register_array registers{};
  TRY(merge_registers(context, names, registers));
  context.reply.write_integer(estimate_cardinality(build_histogram(registers)));
  return {};
}

std::expected<void, error> merge_sketches(command_context& context, arguments names) {
  register_array registers{};
  const bool dense = TRY(merge_registers(context, names, registers));
  context.reply.write_ok();
  hyperloglog_key target{context.inspect(names[0])};
  target.store(registers, dense);
  target.notify(event_class::string, "pfadd");
  return {};
}

constexpr command_spec commands[] = {
    {"PFADD", "key [element [element ...]]", flag::write | flag::grows | flag::fast, one_key,
     "Adds elements to a HyperLogLog.", run<add_elements>, key_use::inserts},
    {"PFCOUNT", "key [key ...]", flag::read | flag::may_write, all_keys,
     "Estimates the cardinality of the union of HyperLogLogs.", run<count_cardinality>},
    {"PFMERGE", "destination [source [source ...]]", flag::write | flag::grows, all_keys,
     "Merges HyperLogLogs into the destination.", run<merge_sketches>,
     key_uses(key_use::reads | key_use::inserts, key_use::reads)},
};

} // namespace
} // namespace hyperloglogs_family

command_list get_hyperloglog_commands() {
  return hyperloglogs_family::commands;
}

} // namespace troupe
