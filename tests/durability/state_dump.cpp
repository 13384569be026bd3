#include "durability/state_dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace troupe {

namespace {

/// A command that shows a value, or a part of one. `$` stands for the key.
struct value_reader {
  std::string_view type;
  std::string_view command;
  /// If the reply is in no particular order, how many of its texts make one item.
  std::size_t unordered_width = 0;
};

/// A new type of value needs a line here, or several.
constexpr value_reader readers[] = {
    {"queue", "QUEUE.SETTINGS $"},
    {"queue", "CRON.LIST $"},
    {"queue", "JOB.LIST $ blocked"},
    {"queue", "JOB.LIST $ delayed"},
    {"queue", "JOB.LIST $ ready"},
    {"queue", "JOB.LIST $ active"},
    {"queue", "JOB.LIST $ done"},
    {"queue", "JOB.LIST $ dead"},
    {"queue", "JOB.LIST $ cancelled"},
    {"queue", "JOB.LIST $ expired"},
    {"string", "GET $"},
    {"list", "LRANGE $ 0 -1"},
    {"hash", "HGETALL $", 2},
    {"set", "SMEMBERS $", 1},
    {"zset", "ZRANGE $ 0 -1 WITHSCORES"},
    {"stream", "XINFO STREAM $ FULL COUNT 0"},
};

/// The names of reply fields that a restart may change.
constexpr std::string_view volatile_fields[] = {"radix-tree-keys", "radix-tree-nodes", "seen-time",
                                                "lease-ends-at"};

std::string run_value_reader(const value_reader& reader, const std::string& name,
                             const command_runner& run_command) {
  test_command command = reader.command;
  std::ranges::replace(command.args, std::string{"$"}, name);
  std::vector<std::string> items;
  std::size_t count = 0;
  bool is_volatile = false;
  for (const std::string& text : run_command(command)) {
    if (std::exchange(is_volatile, std::ranges::count(volatile_fields, text) > 0))
      continue;
    if (items.empty() || (reader.unordered_width > 0 && count % reader.unordered_width == 0))
      items.emplace_back();
    items.back().append(" ").append(std::to_string(text.size())).append(":").append(text);
    ++count;
  }
  std::ranges::sort(items);
  std::string joined;
  for (const std::string& item : items)
    joined += item;
  return joined;
}

std::string read_field_times(const std::string& name, const command_runner& run_command) {
  std::vector<std::string> words = run_command({"HKEYS", name});
  std::ranges::sort(words);
  words.insert(words.begin(), {"HPEXPIRETIME", name, "FIELDS", std::to_string(words.size())});
  std::string times;
  for (const std::string& time : run_command(words))
    times += time != "-1" ? " " + time : " ";
  return times.find_first_not_of(' ') != std::string::npos ? times : "";
}

state_dump::value read_value(const std::string& name, const command_runner& run_command) {
  const std::string type = run_command({"TYPE", name}).at(0);
  std::string text = type;
  for (const value_reader& reader : readers)
    if (reader.type == type)
      text += run_value_reader(reader, name, run_command);
  if (type == "hash")
    text += read_field_times(name, run_command);
  if (text == type)
    throw std::runtime_error{"state_dump.cpp has no reader that shows a " + type};
  return {text, std::stoll(run_command({"PEXPIRETIME", name}).at(0))};
}

void flatten(const test_reply& reply, std::vector<std::string>& texts) {
  if (reply.is_error())
    throw std::runtime_error{reply.text};
  if (reply.type != '*')
    texts.push_back(reply.text);
  for (const test_reply& item : reply.items)
    flatten(item, texts);
}

/// Shows the value from just before the first byte in which `other` differs.
std::string describe(const state_dump& state, const state_dump& other, const std::string& name) {
  const auto found = state.keys.find(name);
  if (found == state.keys.end())
    return "absent";
  const auto& [text, expiry_ms] = found->second;
  const auto counterpart = other.keys.find(name);
  const std::size_t offset =
      counterpart != other.keys.end()
          ? std::ranges::mismatch(text, counterpart->second.text).in1 - text.begin()
          : 0;
  return fmt::format("{} ({} bytes, expiry {})",
                     quote_bytes(text.substr(offset - std::min<std::size_t>(offset, 40), 120)),
                     text.size(), expiry_ms);
}

} // namespace

state_dump state_dump::at(std::int64_t now_ms) const {
  state_dump remaining = *this;
  std::erase_if(remaining.keys, [&](const auto& item) {
    return item.second.expiry_ms >= 0 && item.second.expiry_ms < now_ms;
  });
  return remaining;
}

state_dump dump_state(const command_runner& run_command) {
  state_dump state;
  for (int db = 0; db < dumped_databases; ++db) {
    run_command({"SELECT", std::to_string(db)});
    for (const std::string& name : run_command("KEYS *"))
      state.keys[std::to_string(db) + "/" + name] = read_value(name, run_command);
  }
  return state;
}

state_dump dump_state(test_client client) {
  state_dump state = dump_state([&](const test_command& command) {
    std::vector<std::string> texts;
    flatten(client.call(command), texts);
    return texts;
  });
  for (const test_reply& library : client.call("FUNCTION LIST WITHCODE").items)
    state.keys["library " + library.at("library_name").text] = {library.at("library_code").text};
  return state;
}

std::string describe_difference(const state_dump& expected, const state_dump& found) {
  for (const auto& [one, other] : {std::pair{&expected, &found}, {&found, &expected}})
    for (const auto& [name, value] : one->keys)
      if (const auto match = other->keys.find(name);
          match == other->keys.end() || match->second != value)
        return fmt::format("{} should be {}, but is {}", name, describe(expected, found, name),
                           describe(found, expected, name));
  return "";
}

} // namespace troupe
