#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/server_services.hpp"
#include "broker/commands/typed_handler.hpp"

#include <fmt/format.h>

namespace troupe {

namespace latency_family {
namespace {

using namespace std::chrono_literals;
using history = latency_monitor::history;

void reply_spike(reply_sink& reply, latency_monitor::spike spike) {
  reply.write_integer(spike.time.time_since_epoch().count());
  reply.write_integer(spike.duration.count());
}

const history* find_event(const command_context& context, std::string_view event) {
  const auto& events = context.keyspace.latency().events;
  const auto found = events.find(event);
  return found != events.end() ? &found->second : nullptr;
}

void get_latest_spikes(command_context& context) {
  context.reply.begin_array(context.keyspace.latency().events.size());
  for (const auto& [event, event_history] : context.keyspace.latency().events) {
    context.reply.begin_array(4);
    context.reply.write_label(event);
    reply_spike(context.reply, event_history.spikes.back());
    context.reply.write_integer(event_history.max_duration.count());
  }
}

void get_spike_history(command_context& context, std::string_view event) {
  const history* event_history = find_event(context, event);
  if (event_history == nullptr)
    return context.reply.begin_array(0);
  context.reply.begin_array(event_history->spikes.size());
  for (const auto spike : event_history->spikes) {
    context.reply.begin_array(2);
    reply_spike(context.reply, spike);
  }
}

void reset_events(command_context& context, arguments names) {
  auto& events = context.keyspace.latency().events;
  const std::size_t previous_count = events.size();
  if (names.empty())
    events.clear();
  for (const std::string_view event : names)
    events.erase(event);
  context.reply.write_count(previous_count - events.size());
}

std::expected<void, error> draw_graph(command_context& context, std::string_view event) {
  constexpr std::int64_t max_bar_width = 50;
  const history* event_history = find_event(context, event);
  if (event_history == nullptr)
    return make_error("No samples available for event '{}'", event);
  const auto [low, high] =
      std::ranges::minmax(event_history->spikes, {}, &latency_monitor::spike::duration);
  std::string text =
      fmt::format("{} - high {} ms, low {} ms (all time high {} ms)\n", event,
                  high.duration.count(), low.duration.count(), event_history->max_duration.count());
  for (const auto [time, duration] : event_history->spikes)
    text += fmt::format("{:>7} s ago {:>7} ms {}\n",
                        (context.db().context().get_wall_time() - time) / 1s, duration.count(),
                        std::string(1 + (max_bar_width - 1) * duration / high.duration, '#'));
  context.reply.write_text(text);
  return {};
}

std::string_view get_advice(std::string_view event) {
  if (event == "command")
    return "Commands run one at a time, so all clients waited. SLOWLOG GET names the commands.";
  if (event == "fast-command")
    return "These commands are quick unless their arguments or replies are huge. If SLOWLOG GET "
           "shows small ones, the machine is swapping or short of CPU.";
  if (event == "eviction-cycle")
    return "Keys were being evicted at the memory limit. Consider a higher maxmemory.";
  return "This work is done in short slices, so the machine is probably swapping or short of CPU.";
}

void diagnose_latency(command_context& context) {
  const latency_monitor& monitor = context.keyspace.latency();
  std::string text;
  for (const auto& [event, event_history] : monitor.events) {
    std::chrono::milliseconds sum{};
    for (const auto spike : event_history.spikes)
      sum += spike.duration;
    text += fmt::format(
        "{}: {} latency spikes, the last {} s ago (average {} ms, worst {} ms).\n"
        "  {}\n",
        event, event_history.spikes.size(),
        (context.db().context().get_wall_time() - event_history.spikes.back().time) / 1s,
        sum.count() / std::ssize(event_history.spikes), event_history.max_duration.count(),
        get_advice(event));
  }
  if (!monitor.is_enabled())
    text += "Latency monitoring is off. Turn it on with CONFIG SET latency-monitor-threshold "
            "<milliseconds>.\n";
  else if (text.empty())
    text = fmt::format("Nothing has taken {} ms or more.\n", monitor.threshold.count());
  context.reply.write_text(text);
}

/// Replies with cumulative counts for 1, 2, 4 ... microseconds, of 1024 ns each as in Redis. The
/// sample is scaled to the number of calls.
void reply_histogram(reply_sink& reply, const command_statistics& counts) {
  const latency_histogram& sample = counts.latencies;
  const std::uint64_t sample_count = sample.count_samples();
  const std::uint64_t calls = std::max<std::uint64_t>(counts.calls, 1);
  std::vector<std::pair<std::int64_t, std::uint64_t>> buckets;
  std::uint64_t cumulative_count = 0;
  for (auto limit = 1024ns; cumulative_count < calls; limit *= 2) {
    const std::uint64_t count_below_limit =
        __uint128_t{sample.count_below(limit)} * calls / sample_count;
    if (std::exchange(cumulative_count, count_below_limit) < count_below_limit)
      buckets.emplace_back(limit / 1us, count_below_limit);
  }
  reply.begin_map(2);
  reply.write_label("calls");
  reply.write_count(calls);
  reply.write_label("histogram_usec");
  reply.begin_map(buckets.size());
  for (const auto& [limit, count_below_limit] : buckets) {
    reply.write_integer(limit);
    reply.write_count(count_below_limit);
  }
}

void get_histograms(command_context& context, const options& settings, arguments names) {
  const auto is_requested = [&](const command_entry& spec) {
    const std::string_view parent = spec.name.substr(0, spec.name.find(' '));
    std::string full_name{spec.name};
    std::ranges::replace(full_name, ' ', '|');
    return names.empty() || std::ranges::any_of(names, [&](std::string_view name) {
             return equals_ignore_case(name, parent) || equals_ignore_case(name, full_name);
           });
  };
  const auto& counts = context.keyspace.stats().commands;
  std::vector<const command_entry*> found;
  if (settings.latency_tracking)
    for (const command_entry& spec : context.keyspace.commands().commands())
      if (counts[spec.index].latencies.count_samples() > 0 && is_requested(spec))
        found.push_back(&spec);
  context.reply.begin_map(found.size());
  for (const command_entry* spec : found) {
    context.reply.write_label(get_redis_name(*spec));
    reply_histogram(context.reply, counts[spec->index]);
  }
}

constexpr auto admin_flags = flag::connection | flag::admin;

constexpr command_spec commands[] = {
    {"LATENCY", "subcommand [argument ...]", 0, {}, "Reports latency spikes and distributions."},
    {"LATENCY LATEST",
     "",
     admin_flags,
     {},
     "Gives each event's last and worst spike.",
     run<get_latest_spikes>},
    {"LATENCY HISTORY",
     "event",
     admin_flags,
     {},
     "Gives an event's recent spikes.",
     run<get_spike_history>},
    {"LATENCY GRAPH", "event", admin_flags, {}, "Draws an event's recent spikes.", run<draw_graph>},
    {"LATENCY RESET",
     "[event ...]",
     admin_flags,
     {},
     "Clears the spikes of some or all events.",
     run<reset_events>},
    {"LATENCY DOCTOR",
     "",
     admin_flags,
     {},
     "Analyzes the spikes and gives advice.",
     run<diagnose_latency>},
    {"LATENCY HISTOGRAM",
     "[command ...]",
     admin_flags,
     {},
     "Gives the distribution of the run times of commands.",
     run<get_histograms>},
    make_help_command("LATENCY HELP"),
};

} // namespace
} // namespace latency_family

command_list get_latency_commands() {
  return latency_family::commands;
}

} // namespace troupe
