#include "actors/actor_keyspace.hpp"
#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/typed_handler.hpp"
#include "broker/config/allocator.hpp"
#include "store/types/key_size.hpp"

namespace troupe {

namespace memory_family {
namespace {

std::expected<void, error> get_key_usage(command_context& context, std::string_view name,
                                         arguments rest) {
  std::int64_t samples = 5;
  for (option_reader options{rest}; !options.is_done();)
    if (!options.take_option("SAMPLES", 1) ||
        (samples = TRY(parse_integer(options.take_argument()))) < 0)
      return make_syntax_error();
  if (const key target{context.db(), name}; target.exists())
    context.reply.write_count(estimate_bytes(target, samples));
  else
    context.reply.write_null();
  return {};
}

double get_ratio(std::int64_t numerator, std::int64_t denominator) {
  return static_cast<double>(numerator) /
         static_cast<double>(std::max<std::int64_t>(denominator, 1));
}

void get_memory_stats(command_context& context) {
  const std::int64_t used = get_used_memory();
  const std::int64_t peak = std::max(used, context.keyspace.stats().peak_memory);
  const std::int64_t resident = resident_bytes();
  const auto keys = static_cast<std::int64_t>(context.keyspace.data().key_count());
  const std::pair<std::string_view, std::int64_t> counts[] = {
      {"peak.allocated", peak},
      {"total.allocated", used},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys > 0 ? used / keys : 0},
      {"packed.bytes", allocated_bytes},
      {"shared.bytes", used - allocated_bytes},
      {"allocator.resident", resident},
      {"fragmentation.bytes", resident - used}};
  const std::pair<std::string_view, double> ratios[] = {
      {"peak.percentage", 100 * get_ratio(used, peak)},
      {"fragmentation", get_ratio(resident, used)}};
  context.reply.begin_map(std::size(counts) + std::size(ratios));
  for (const auto& [name, count] : counts) {
    context.reply.write_label(name);
    context.reply.write_integer(count);
  }
  for (const auto& [name, value] : ratios) {
    context.reply.write_label(name);
    context.reply.write_double(value);
  }
}

void diagnose_memory(command_context& context) {
  constexpr std::int64_t min_reported_overhead_bytes = std::int64_t{64} << 20;
  const std::int64_t used = get_used_memory();
  const std::int64_t resident = resident_bytes();
  std::string report;
  if (get_ratio(used, context.keyspace.limits().get_memory_limit()) > 0.9 &&
      context.keyspace.stats().evicted_keys == 0)
    report += "Memory is within a tenth of maxmemory, and no key has been evicted. Unless "
              "maxmemory-policy and evict-only let some go, writes are refused at the limit.\n";
  if (resident - used > std::max(min_reported_overhead_bytes, used / 2))
    report += fmt::format("The process holds {} MB for {} MB in use; the peak in use was {} MB. "
                          "MEMORY PURGE returns free pages to the system.\n",
                          resident >> 20, used >> 20, context.keyspace.stats().peak_memory >> 20);
  if (const std::size_t pending_count = context.keyspace.context().garbage.pending();
      pending_count > 0)
    report += fmt::format("{} deleted values are still being freed.\n", pending_count);
  context.reply.write_text(report.empty() ? "No memory problem was found.\n" : report);
}

void purge_memory(command_context& context) {
  context.keyspace.context().garbage.free_all();
  return_free_memory();
  context.reply.write_ok();
}

void get_allocator_stats(command_context& context) {
  context.reply.write_text(allocator_report());
}

constexpr command_spec commands[] = {
    {"MEMORY", "subcommand [argument ...]", 0, {}, "Reports on memory."},
    {"MEMORY USAGE", "key [SAMPLES count]", flag::read, key_after_subcommand,
     "Estimates the bytes of a key from 5 of its items, or from all for 0.", run<get_key_usage>,
     key_use::measures},
    {"MEMORY STATS",
     "",
     flag::needs_data,
     {},
     "Returns statistics on the server's memory.",
     run<get_memory_stats>},
    {"MEMORY DOCTOR", "", flag::needs_data, {}, "Diagnoses memory problems.", run<diagnose_memory>},
    {"MEMORY PURGE",
     "",
     flag::needs_data,
     {},
     "Returns free memory to the system.",
     run<purge_memory>},
    {"MEMORY MALLOC-STATS",
     "",
     0,
     {},
     "Gives the allocator's own report.",
     run<get_allocator_stats>},
    make_help_command("MEMORY HELP"),
};

} // namespace
} // namespace memory_family

command_list get_memory_commands() {
  return memory_family::commands;
}

} // namespace troupe
