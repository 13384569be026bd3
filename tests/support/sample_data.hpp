#pragma once

#include "support/test_client.hpp"
#include "support/test_files.hpp"
#include "support/test_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

// Values of every type and encoding, as the dumps in tests/fixtures/rdb hold them.

namespace troupe {

inline std::string get_fixture_path(std::string_view name) {
  return get_source_path(fmt::format("tests/fixtures/rdb/{}", name));
}

inline void run_fixture(test_client& client, std::string_view name) {
  std::ifstream lines{get_fixture_path(name)};
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> args;
    std::istringstream rest{line};
    for (std::string arg; rest >> std::quoted(arg);)
      args.push_back(arg);
    if (const test_reply reply = client.call(args); reply.is_error())
      throw std::runtime_error{line + ": " + reply.text};
  }
}

/// Describes the stream state that is independent of the server and of timing.
inline std::string describe_stream(test_client& client, const std::string& name) {
  std::string text = client({"XRANGE", name, "-", "+"}) +
                     client.call({"XINFO", "STREAM", name}).at("last-generated-id").text;
  for (const test_reply& group : client.call({"XINFO", "GROUPS", name}).items) {
    const std::string& group_name = group.at("name").text;
    text += fmt::format(" {} {} {}", group_name, group.at("consumers").text,
                        group.at("last-delivered-id").text);
    for (const test_reply& item :
         client.call({"XPENDING", name, group_name, "-", "+", "999"}).items)
      text += fmt::format(" {} {} {}", item.items[0].text, item.items[1].text, item.items[3].text);
  }
  return text;
}

inline std::string describe_key(test_client& client, const std::string& name) {
  const std::string type = client({"TYPE", name});
  std::vector<std::string> parts;
  if (type == "set") {
    parts = client.call({"SMEMBERS", name}).get_texts();
  } else if (type == "hash") {
    for (const std::string& field : client.call({"HKEYS", name}).get_texts())
      parts.push_back(field + client({"HGET", name, field}) +
                      client({"HPEXPIRETIME", name, "FIELDS", "1", field}));
  } else {
    parts = {type == "list"     ? client({"LRANGE", name, "0", "-1"})
             : type == "zset"   ? client({"ZRANGE", name, "0", "-1", "WITHSCORES"})
             : type == "stream" ? describe_stream(client, name)
                                : client({"GET", name})};
  }
  std::ranges::sort(parts);
  std::string text = type + " " + client({"PEXPIRETIME", name});
  for (const std::string& part : parts)
    text += " " + part;
  return text;
}

/// Describes the first key that differs between the servers. Empty if none does.
inline std::string find_first_difference(test_client first_client, test_client second_client) {
  for (const char* select : {"SELECT 0", "SELECT 3"}) {
    if (first_client(select) != second_client(select) ||
        first_client("DBSIZE") != second_client("DBSIZE"))
      return fmt::format("the number of keys after {}", select);
    for (const std::string& name : first_client.call("KEYS *").get_texts())
      if (const auto first = describe_key(first_client, name),
          second = describe_key(second_client, name);
          first != second)
        return fmt::format("{}: {:.300} against {:.300}", name, first, second);
  }
  return "";
}

} // namespace troupe
