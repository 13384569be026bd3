// TROUPE_TEST_SEED and TROUPE_TEST_ROUNDS choose the commands and how many there are.

#include "differential/command_generator.hpp"
#include "differential/differential_client.hpp"
#include "differential/reply_comparison.hpp"
#include "support/catch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace troupe::random_commands_test {
namespace {

constexpr int steps_per_round = 1000;
constexpr int steps_between_comparisons = 100;
constexpr std::size_t max_history_lines = 12;

/// Random commands from two clients, starting with empty servers.
class random_round {
public:
  random_round(const server_process& redis, const server_process& troupe, int protocol,
               std::uint64_t seed)
      : generator_{seed}, first_{redis, troupe, protocol}, second_{redis, troupe, protocol},
        comparison_client_{redis, troupe, protocol} {}

  /// Throws at the first difference.
  void run_steps() {
    comparison_client_.run("FLUSHALL");
    for (int step = 1; step <= steps_per_round; ++step) {
      if (generator_.is_one_in(25))
        run_transaction();
      else
        run_random_command(first_);
      if (step % steps_between_comparisons == 0)
        compare_databases();
    }
  }

  /// Formats the latest commands that may affect `last`: those that share a key with it or affect
  /// all keys.
  std::string format_history(const test_command& last) const {
    const auto is_shared_key = [&](const std::string& arg) {
      return (arg == "other" || arg.contains(':')) && has_argument(last, arg);
    };
    std::vector<std::string> lines;
    for (const auto& [client, command] : history_)
      if (last.args.size() < 2 || std::ranges::any_of(command.args, is_shared_key) ||
          has_name_in(command, "SELECT SWAPDB FLUSHDB FLUSHALL MULTI EXEC DISCARD"))
        lines.push_back(fmt::format("  {}> {}\n", client, format_command(command)));
    std::string text;
    for (auto i = lines.size() - std::min(lines.size(), max_history_lines); i < lines.size(); ++i)
      text += lines[i];
    return text;
  }

private:
  void run(differential_client& client, const test_command& command) {
    history_.emplace_back(&client == &first_ ? 1 : 2, command);
    client.run(command);
  }

  void run_random_command(differential_client& client, bool in_transaction = false) {
    for (const auto& command : generator_.generate_commands())
      if (!in_transaction || differential_client::can_queue(command))
        run(client, command);
  }

  void run_transaction() {
    if (generator_.is_one_in(2)) {
      run(first_, {"WATCH", generator_.draw_key(), generator_.draw_key(), generator_.draw_key()});
      for (auto remaining = generator_.draw_below(6); remaining > 0; --remaining)
        run_random_command(generator_.is_one_in(2) ? first_ : second_);
      if (generator_.is_one_in(10))
        run(first_, "UNWATCH");
    }
    run(first_, "MULTI");
    for (auto remaining = generator_.draw_below(6); remaining > 0; --remaining)
      run_random_command(first_, true);
    if (generator_.is_one_in(20))
      run(first_, generator_.is_one_in(2) ? "MULTI" : "WATCH other");
    if (generator_.is_one_in(4))
      run_random_command(second_);
    run(first_, generator_.is_one_in(10) ? "DISCARD" : "EXEC");
    if (generator_.is_one_in(20))
      run(first_, generator_.is_one_in(2) ? "DISCARD" : "EXEC");
  }

  void compare_databases() {
    for (const auto* database : {"0", "1", "15"}) {
      comparison_client_.run({"SELECT", database});
      comparison_client_.compare_database();
    }
  }

  command_generator generator_;
  differential_client first_;
  differential_client second_;
  differential_client comparison_client_;
  std::vector<std::pair<int, test_command>> history_;
};

TEST_CASE("random commands get the replies that Redis gives, and leave the same data") {
  const int protocol = GENERATE(2, 3);
  // Redis checks timeouts only `hz` times a second.
  const server_process redis{{"--hz", "500", "--locale-collate", "C"}, get_redis_binary()};
  const server_process troupe;
  const auto rounds = std::stoull(get_env_or("TROUPE_TEST_ROUNDS", "30"));

  for (auto seed = get_test_seed(); seed < get_test_seed() + rounds; ++seed) {
    INFO(fmt::format("RESP{}, TROUPE_TEST_SEED={} TROUPE_TEST_ROUNDS=1", protocol, seed));
    random_round round{redis, troupe, protocol, seed * 2 + protocol};
    try {
      round.run_steps();
      SUCCEED();
    } catch (const reply_mismatch& mismatch) {
      FAIL_CHECK(mismatch.what() << "\nafter\n" << round.format_history(mismatch.command));
    } catch (const std::exception& exception) {
      FAIL(exception.what() << "\nafter\n" << round.format_history("") << troupe.output());
    }
  }
}

TEST_CASE("the random commands include every command on Redis's types and on keys") {
  const test_command not_compared = "PFDEBUG PFSELFTEST DUMP RESTORE RESTORE-ASKING MIGRATE";
  std::set<std::string> covered{not_compared.args.begin(), not_compared.args.end()};
  command_generator generator{get_test_seed()};
  for (int i = 0; i < 40'000; ++i)
    covered.insert(generator.generate_commands().back().args[0]);

  const server_process redis{{}, get_redis_binary()};
  auto client = redis.connect();
  for (const auto* category : {"string", "list", "hash", "set", "sortedset", "stream", "keyspace",
                               "bitmap", "hyperloglog", "geo"}) {
    for (auto name : client.call({"COMMAND", "LIST", "FILTERBY", "ACLCAT", category}).get_texts()) {
      std::ranges::transform(name, name.begin(), ::toupper);
      INFO(name);
      CHECK(covered.contains(name.substr(0, name.find('|'))));
    }
  }
}

} // namespace
} // namespace troupe::random_commands_test
