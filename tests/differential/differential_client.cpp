#include "differential/differential_client.hpp"

#include "differential/reply_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace troupe {
namespace {

constexpr std::string_view random_pick_commands =
    "RANDOMKEY SPOP SRANDMEMBER HRANDFIELD ZRANDMEMBER";
constexpr std::string_view scan_commands = "SCAN SSCAN HSCAN ZSCAN";

/// Returns up to `length` characters of `text` from `start`, with ellipses where it is truncated.
std::string make_excerpt(const std::string& text, std::size_t length, std::size_t start = 0) {
  return (start > 0 ? "..." : "") + text.substr(start, length) +
         (start + length < text.size() ? "..." : "");
}

/// Formats both replies, starting shortly before their first difference.
std::string format_mismatch(const test_reply& expected, const test_reply& actual) {
  const auto left = expected.str();
  const auto right = actual.str();
  const auto common_prefix_size = std::ranges::mismatch(left, right).in1 - left.begin();
  const std::size_t start = common_prefix_size < 200 ? 0 : common_prefix_size - 40;
  return fmt::format("  Redis  ({}) {}\n  Troupe ({}) {}", expected.type,
                     make_excerpt(left, 300, start), actual.type, make_excerpt(right, 300, start));
}

/// Returns every string in `reply`, at any depth.
std::vector<std::string> flatten_reply(const test_reply& reply) {
  std::vector<std::string> texts;
  if (!reply.is_nil && (reply.type == '$' || reply.type == ','))
    texts.push_back(reply.text);
  for (const auto& item : reply.items)
    std::ranges::move(flatten_reply(item), std::back_inserter(texts));
  return texts;
}

test_command append_arguments(test_command command, const std::vector<std::string>& arguments) {
  command.args.append_range(arguments);
  return command;
}

/// Iterates a scan to its end, and merges all pages into one reply.
test_reply scan_fully(test_client& client, test_command command) {
  auto merged = client.call(command);
  while (merged.items.size() == 2 && merged.items[0].text != "0") {
    command.args[command.args[0] == "SCAN" ? 1 : 2] = merged.items[0].text;
    auto page = client.call(command);
    merged.items[0] = page.items.at(0);
    std::ranges::move(page.items.at(1).items, std::back_inserter(merged.items[1].items));
  }
  return merged;
}

test_command make_read_command(const std::string& type, const std::string& key) {
  if (type == "list")
    return {"LRANGE", key, "0", "-1"};
  if (type == "zset")
    return {"ZRANGE", key, "0", "-1", "WITHSCORES"};
  if (type == "stream")
    return {"XINFO", "STREAM", key, "FULL", "COUNT", "0"};
  if (type == "string")
    return {"GET", key};
  return {type == "hash" ? "HGETALL" : "SMEMBERS", key};
}

} // namespace

std::string format_command(const test_command& command) {
  std::string line;
  for (const auto& arg : command.args) {
    const auto abbreviated = arg.size() > 30 ? fmt::format("{}x{}", arg[0], arg.size()) : arg;
    const auto quoted = quote_bytes(abbreviated);
    const bool is_plain =
        !arg.empty() && quoted.size() == abbreviated.size() + 2 && !abbreviated.contains(' ');
    line += (line.empty() ? "" : " ") + (is_plain ? abbreviated : quoted);
  }
  return make_excerpt(line, 160);
}

reply_mismatch::reply_mismatch(test_command failed_command, const test_reply& expected,
                               const test_reply& actual)
    : std::runtime_error{format_command(failed_command) + "\n" + format_mismatch(expected, actual)},
      command{std::move(failed_command)} {}

differential_client::differential_client(const server_process& redis, const server_process& troupe,
                                         int protocol)
    : redis_{redis.connect()}, troupe_{troupe.connect()} {
  for (auto* client : {&redis_, &troupe_})
    client->call({"HELLO", std::to_string(protocol)}).at("proto");
}

bool differential_client::can_queue(const test_command& command) {
  return !has_name_in(command, random_pick_commands) && !has_name_in(command, scan_commands);
}

test_reply differential_client::run(const test_command& command) {
  const bool is_scan = has_name_in(command, scan_commands);
  auto expected = is_scan ? scan_fully(redis_, command) : redis_.call(command);
  const auto actual = is_scan ? scan_fully(troupe_, command) : troupe_.call(command);
  if (!check_replies_match(command, expected, actual))
    throw reply_mismatch{command, expected, actual};
  if (has_name_in(command, "EXEC DISCARD"))
    queued_.clear();
  else if (expected.text == "QUEUED")
    queued_.push_back(command);
  return expected;
}

void differential_client::compare_database() {
  for (const auto& key : run("KEYS *").get_texts()) {
    const std::string type = run({"TYPE", key}).text;
    run(make_read_command(type, key));
    if (type == "hash") {
      const auto fields = run({"HKEYS", key}).get_texts();
      run(append_arguments({"HPEXPIRETIME", key, "FIELDS", std::to_string(fields.size())}, fields));
    }
    run({"PEXPIRETIME", key});
  }
  run("DBSIZE");
}

bool differential_client::check_replies_match(const test_command& command,
                                              const test_reply& expected,
                                              const test_reply& actual) {
  if (command.args[0] == "EXEC" && !expected.items.empty())
    return transaction_replies_match(expected, actual);
  if (!has_name_in(command, random_pick_commands) || expected.is_error() || expected == actual)
    return replies_match(command, expected, actual);
  if (!have_same_shape(expected, actual))
    return false;
  return command.args[0] == "SPOP" ? mirror_pop(command.args[1], expected, actual)
                                   : is_valid_pick(command, actual);
}

bool differential_client::transaction_replies_match(const test_reply& expected,
                                                    const test_reply& actual) {
  if (actual.type != expected.type || actual.items.size() != expected.items.size())
    return false;
  for (std::size_t i = 0; i < queued_.size(); ++i)
    if (!replies_match(queued_[i], expected.items[i], actual.items[i]))
      throw reply_mismatch{queued_[i], expected.items[i], actual.items[i]};
  return true;
}

/// Returns true if the picks exist, have the right values, and repeat only if the count is
/// negative.
bool differential_client::is_valid_pick(const test_command& command, const test_reply& actual) {
  if (command.args[0] == "RANDOMKEY")
    return redis_({"EXISTS", actual.text}) == "1";
  const auto& key = command.args[1];
  const auto type = redis_({"TYPE", key});
  const auto contents = flatten_reply(redis_.call(make_read_command(type, key)));
  std::map<std::string, std::string> values;
  for (std::size_t i = 0; i < contents.size(); i += type == "set" ? 1 : 2)
    values[contents[i]] = type == "set" ? "" : contents[i + 1];

  const bool may_repeat = command.args.size() > 2 && command.args[2].starts_with('-');
  const bool with_values = command.args.size() > 3;
  const auto picks = flatten_reply(actual);
  std::set<std::string> seen;
  for (std::size_t i = 0; i < picks.size(); i += with_values ? 2 : 1) {
    const bool is_new = seen.insert(picks[i]).second;
    if (!values.contains(picks[i]) || (with_values && values[picks[i]] != picks[i + 1]) ||
        (!is_new && !may_repeat))
      return false;
  }
  return true;
}

/// Undoes Redis's SPOP and removes the members that Troupe popped. Returns false unless those were
/// distinct members.
bool differential_client::mirror_pop(const std::string& key, const test_reply& expected,
                                     const test_reply& actual) {
  redis_(append_arguments({"SADD", key}, flatten_reply(expected)));
  const auto popped = flatten_reply(actual);
  return redis_(append_arguments({"SREM", key}, popped)) == std::to_string(popped.size());
}

} // namespace troupe
