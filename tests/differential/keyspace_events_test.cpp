#include "differential/command_generator.hpp"
#include "differential/differential_client.hpp"
#include "differential/reply_comparison.hpp"
#include "support/catch.hpp"

#include <fmt/core.h>

namespace troupe::keyspace_events_test {
namespace {

class event_listener {
public:
  explicit event_listener(const server_process& server) : client_{server.connect()} {
    REQUIRE(client_("CONFIG SET notify-keyspace-events EA") == "OK");
    client_("PSUBSCRIBE __keyevent@*");
  }

  /// Returns the events since the last call.
  std::string take_events() {
    std::string events;
    client_.send("PING");
    for (auto message = read_reply(client_); message.items.size() == 4;
         message = read_reply(client_))
      events += fmt::format("{} {}; ", message.items[2].text, message.items[3].text);
    return events;
  }

private:
  test_client client_;
};

/// Excludes random picks, which are corrected in Redis only, and SET with a past deadline, which
/// Redis expires lazily.
bool has_comparable_events(const test_command& command) {
  return differential_client::can_queue(command) &&
         !(has_name_in(command, "SET") &&
           (has_argument(command, "EXAT") || has_argument(command, "PXAT")) &&
           command.args.back() == "1");
}

TEST_CASE("random commands publish the keyspace events that Redis publishes") {
  const server_process redis{{"--hz", "500", "--locale-collate", "C"}, get_redis_binary()};
  const server_process troupe;
  event_listener expected{redis};
  event_listener actual{troupe};
  differential_client client{redis, troupe, 2};
  command_generator generator{get_test_seed()};
  for (int step = 0; step < 10'000; ++step) {
    for (const test_command& command : generator.generate_commands()) {
      if (!has_comparable_events(command))
        continue;
      INFO(format_command(command));
      client.run(command);
      CHECK(actual.take_events() == expected.take_events());
    }
  }
}

} // namespace
} // namespace troupe::keyspace_events_test
