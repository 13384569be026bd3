#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace slowlog_family {
namespace {

std::expected<void, error> get_entries(command_context& context, const slow_log& log,
                                       arguments rest) {
  if (rest.size() > 1)
    return make_subcommand_syntax_error(context);
  const std::int64_t requested_count =
      rest.empty()
          ? 10
          : TRY(parse_at_least(-1, rest[0], "count should be greater than or equal to -1"));
  const auto& entries = log.entries();
  const std::size_t count = std::min(entries.size(), static_cast<std::size_t>(requested_count));
  context.reply.begin_array(count);
  for (std::size_t index = 0; index < count; ++index) {
    const slow_log::entry& slow_entry = entries[index];
    context.reply.begin_array(6);
    context.reply.write_integer(slow_entry.id);
    context.reply.write_integer(
        std::chrono::floor<std::chrono::seconds>(context.get_clock().to_wall(slow_entry.time))
            .time_since_epoch()
            .count());
    context.reply.write_integer(slow_entry.duration.count());
    context.reply.begin_array(slow_entry.args.size());
    for (const std::string& arg : slow_entry.args)
      context.reply.write_bulk(arg);
    context.reply.write_label(slow_entry.client_address);
    context.reply.write_bulk(slow_entry.client_name);
  }
  return {};
}

void count_entries(command_context& context, const slow_log& log) {
  context.reply.write_count(log.entries().size());
}

void clear_entries(command_context& context, slow_log& log) {
  log.clear();
  context.reply.write_ok();
}

constexpr auto admin_flags = flag::connection | flag::admin;

constexpr command_spec commands[] = {
    {"SLOWLOG", "subcommand [argument ...]", 0, {}, "Shows the commands that took too long."},
    {"SLOWLOG GET",
     "[count]",
     admin_flags,
     {},
     "Returns the latest count slow commands: 10 by default, or all for -1.",
     run<get_entries>},
    {"SLOWLOG LEN",
     "",
     admin_flags,
     {},
     "Counts the slow commands that are kept.",
     run<count_entries>},
    {"SLOWLOG RESET", "", admin_flags, {}, "Clears the slow log.", run<clear_entries>},
    make_help_command("SLOWLOG HELP"),
};

} // namespace
} // namespace slowlog_family

command_list get_slowlog_commands() {
  return slowlog_family::commands;
}

} // namespace troupe
