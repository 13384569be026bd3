// Each part of an input is a command from one of three clients. At the end, replaying the log must
// reproduce the data.

#include "broker/commands/families.hpp"
#include "durability/simulated_node.hpp"
#include "fuzz/harness/checked_client.hpp"
#include "fuzz/harness/request_generator.hpp"
#include "fuzz/harness/sample_keys.hpp"
#include "fuzz/target.hpp"
#include "store/replay/replay.hpp"

namespace troupe::fuzz {

namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_commands = 100;
constexpr std::size_t burst_odds = 4;
constexpr std::size_t commands_per_burst = 40;
constexpr std::chrono::milliseconds clock_steps[] = {1ms, 100ms, 1s, 31s, 1h, 50h};

options generate_options(input_reader input) {
  options settings = stepped_server::make_limited_options();
  const auto bits = input.read_number<std::uint8_t>();
  if ((bits & 1) != 0)
    static_cast<packing_limits&>(settings) = {2, 8, 2, 8, 2, 2, 8, 2, 20, 2, 64};
  settings.passivate = (bits & 2) == 0;
  if ((bits & 4) != 0)
    std::ignore = set_option(settings, "notify-keyspace-events", "KEA");
  if ((bits & 8) != 0)
    std::ignore = set_option(settings, "maxmemory-policy", "allkeys-lfu");
  return settings;
}

class command_scenario {
public:
  explicit command_scenario(const options& settings) : server_(settings) {
    persistence& data = server_.get_services().storage;
    data.get_or_create_journal();
    data.get_replicated_log().on_batch = [this](const log_batch& batch) {
      log_ += join_buffer(batch.payload);
    };
  }

  /// Starting a server costs more than many commands, so a part may expand to a burst of commands,
  /// seeded by its bytes and mostly from one command group.
  void run_part(std::string_view part) {
    const auto& table = get_all_commands().commands();
    input_reader input{part};
    const command_entry& first = input.pick_from(table);
    if (!input.is_one_in(burst_odds))
      return run_step(first, input);
    random_source random{std::hash<std::string_view>{}(part)};
    for (std::size_t sent_count = 0;
         sent_count < commands_per_burst && step_count_ < max_commands;) {
      const command_entry& next = table[random.next_below(table.size())];
      if (next.group == first.group || random.next_below(100) == 0) {
        run_step(next, input_reader{make_random_bytes(random, 48)});
        ++sent_count;
      }
    }
  }

  void run_step(const command_entry& spec, input_reader input) {
    if (++step_count_ > max_commands)
      return;
    const std::size_t sender = input.read_below(clients_.size());
    const std::vector<std::string> args = generate_request(spec, input);
    if (server_.is_stopped() ||
        !stepped_server::is_allowed(std::vector<std::string_view>{std::from_range, args}))
      return;
    create_referenced_samples(args);
    get_client_at(sender).send(args);
    server_.run_until_idle();
    if (input.is_one_in(8) && !server_.is_stopped())
      server_.advance(input.pick_from(clock_steps));
    for (std::optional<checked_client>& connection : clients_)
      if (connection && !server_.is_stopped()) {
        connection->read_replies();
        success_count += std::exchange(connection->success_count, 0);
      }
  }

  void verify_log() {
    if (server_.is_stopped())
      return;
    keyspace_directory& live = server_.get_services().keyspace;
    const state_dump expected = dump_bounded_state(live);
    server_.run_until_idle();
    simulated_keyspace copy{0, live.context().now.time_since_epoch().count()};
    copy.keyspace().begin_loading();
    copy.keyspace().context().is_replica = true;
    const auto applied = replayer{copy.keyspace().data()}.apply(log_, {});
    verify(bool{applied}, "the log can be applied", applied ? "" : applied.error().message());
    const std::string mismatch = describe_difference(expected, dump_bounded_state(copy.keyspace()));
    verify(mismatch.empty(), "the log gives the same data", mismatch);
  }

  std::size_t success_count = 0;

private:
  /// Replaces the client at `index` if it is closed or blocked.
  checked_client& get_client_at(std::size_t index) {
    std::optional<checked_client>& slot = clients_[index];
    if (slot && slot->is_blocked_or_closed()) {
      slot->socket.close_output();
      server_.run_until_idle();
      slot.reset();
    }
    if (!slot) {
      slot.emplace(server_, index == 2);
      if (index == 1)
        slot->send({"HELLO", "3"});
    }
    return *slot;
  }

  void create_referenced_samples(const std::vector<std::string>& args) {
    for (const std::string& arg : args)
      for (const sample& key_sample : get_samples())
        if (arg.starts_with(key_sample.name) && arg.size() <= key_sample.name.size() + 1 &&
            created_keys_.insert(arg).second)
          run_script(server_.get_services().keyspace, key_sample.create_script, arg);
  }

  std::string log_;
  stepped_server server_;
  std::array<std::optional<checked_client>, 3> clients_; // RESP2, RESP3 and native.
  std::set<std::string> created_keys_;
  std::size_t step_count_ = 0;
};

bool run_commands(std::string_view input) {
  const std::vector<std::string_view> parts = split(input, part_separator);
  command_scenario scenario{generate_options(input_reader{parts[0]})};
  for (const std::string_view part : std::span{parts}.subspan(1))
    scenario.run_part(part);
  scenario.verify_log();
  return scenario.success_count > 1;
}

/// Each seed has adjacent commands of the table, in their simplest form, and then a burst.
input_list make_command_seeds() {
  constexpr std::size_t commands_per_seed = 8;
  input_list seeds;
  for (const command_entry& spec : get_all_commands().commands()) {
    const std::string part = part_separator + to_bytes(static_cast<std::uint16_t>(spec.index));
    if (spec.index % commands_per_seed == 0)
      seeds.emplace_back(1, static_cast<char>(seeds.size()));
    seeds.back() += part;
    if ((spec.index + 1) % commands_per_seed == 0)
      seeds.back() += part + static_cast<char>(burst_odds - 1);
  }
  return seeds;
}

} // namespace

const target commands_target{"commands", run_commands, make_command_seeds};

} // namespace troupe::fuzz
