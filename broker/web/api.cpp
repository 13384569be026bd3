#include "broker/web/api.hpp"

#include "broker/commands/families.hpp"
#include "broker/web/queue_ranking.hpp"
#include "store/base/expect.hpp"
#include "store/base/numbers.hpp"
#include "store/command/inline_arguments.hpp"

#include <fmt/format.h>

#include <bitset>
#include <sstream>

namespace troupe {

namespace {

constexpr std::size_t max_commands = 500;
constexpr std::int64_t max_queues_per_page = 200;
constexpr int max_tail_messages_per_second = 100;
constexpr std::size_t max_tail_field_bytes = 4096;
constexpr std::size_t max_json_bytes = 2 * command_link::max_reply_bytes;

/// The allowlist. Add a command here when a dashboard page needs it.
constexpr std::string_view dashboard_commands[] = {
    "ACL WHOAMI",     "ACTOR INFO",    "ACTOR PEEK",
    "ACTOR RESUME",   "ACTOR SCAN",    "ACTOR SUBSCRIBERS",
    "CLUSTER STATUS", "CRON.DEL",      "CRON.SET",
    "CRON.UPCOMING",  "GETRANGE",      "HLEN",
    "HSCAN",          "INFO",          "JOB.ADD",
    "JOB.CANCEL",     "JOB.DEL",       "JOB.GET",
    "JOB.LIST",       "JOB.RETRY",     "JOB.UPDATE",
    "LLEN",           "LRANGE",        "QUEUE.SETTINGS",
    "QUEUE.GROUPS",   "QUEUE.PAUSE",   "QUEUE.PURGE",
    "QUEUE.REDRIVE",  "QUEUE.RESUME",  "QUEUE.STATS",
    "QUEUE.WORKERS",  "SCAN",          "SCARD",
    "SLOWLOG GET",    "SLOWLOG RESET", "SSCAN",
    "STRLEN",         "TYPE",          "XLEN",
    "XREVRANGE",      "ZCARD",         "ZRANGE"};

bool is_dashboard_command(const command_entry& entry) {
  static const auto allowed_indexes = [] {
    std::bitset<command_table::max_commands> indexes;
    for (const std::string_view name : dashboard_commands) {
      const std::size_t space = name.find(' ');
      const std::array args{name.substr(0, space), name.substr(space + 1)};
      const command_entry* allowed = get_all_commands().identify_command(args);
      expect(allowed != nullptr, "every name in dashboard_commands is in the command table");
      indexes.set(allowed->index);
    }
    return indexes;
  }();
  return allowed_indexes[entry.index];
}

bool is_subscribe_command(const command_entry& entry) {
  return entry.is(flag::subscribes);
}

std::expected<std::vector<command_words>, error> parse_lines(const std::string& body) {
  std::vector<command_words> lines;
  std::istringstream input{body};
  for (std::string line; std::getline(input, line);) {
    std::vector<std::string_view> args;
    if (!split_inline_arguments(line, args))
      return make_error("line {} has unbalanced quotes", lines.size() + 1);
    if (!args.empty())
      lines.emplace_back(args.begin(), args.end());
    if (lines.size() > max_commands)
      return make_error("a request can have at most {} lines", max_commands);
  }
  if (lines.empty())
    return error{"the request has no body"};
  return lines;
}

/// Returns the request's lines, or responds with an error and returns none. If `is_allowed` is set,
/// every line must be a command that satisfies it.
std::vector<command_words> parse_body(http_exchange& exchange,
                                      bool (*is_allowed)(const command_entry&) = nullptr) {
  auto lines = parse_lines(exchange.request.body);
  if (!lines) {
    exchange.respond_error(http_status::bad_request, lines.error().message());
    return {};
  }
  for (const command_words& args : lines.value()) {
    const command_entry* entry =
        get_all_commands().identify_command(std::vector<std::string_view>{std::from_range, args});
    if (is_allowed != nullptr && (entry == nullptr || !is_allowed(*entry))) {
      exchange.respond_error(
          http_status::forbidden,
          fmt::format("command '{:.64}' is not on the dashboard's allowlist", args[0]));
      return {};
    }
  }
  return std::move(lines).value();
}

bool needs_json_escape(unsigned char byte) {
  return byte < ' ' || byte == '"' || byte == '\\';
}

/// An upper bound on what `append_json` appends.
std::size_t estimate_json_bytes(const reply_value& value) {
  constexpr std::size_t max_overhead_bytes = 24;
  std::size_t bytes = max_overhead_bytes;
  for (const unsigned char byte : value.text)
    bytes += needs_json_escape(byte) ? 6 : 1 + byte / 0x80;
  for (const reply_value& element : value.elements)
    bytes += estimate_json_bytes(element);
  return bytes;
}

void append_json(std::string& out, std::string_view bytes) {
  out += '"';
  for (const unsigned char byte : bytes) {
    if (needs_json_escape(byte))
      out += fmt::format("\\u{:04x}", byte);
    else if (byte < 0x80)
      out += static_cast<char>(byte);
    else
      out += {static_cast<char>(0xc0 | byte >> 6), static_cast<char>(0x80 | (byte & 0x3f))};
  }
  out += '"';
}

void append_json(std::string& out, const reply_value& value) {
  using enum reply_value::kind;
  if (value.form == array || value.form == map) {
    out += value.form == map ? '{' : '[';
    for (std::size_t index = 0; index < value.elements.size(); ++index) {
      if (index > 0)
        out += value.form == map && index % 2 == 1 ? ':' : ',';
      append_json(out, value.elements[index]);
    }
    out += value.form == map ? '}' : ']';
  } else if (is_error(value)) {
    out += R"({"error":)";
    append_json(out, value.text);
    out += '}';
  } else if (value.form == null || value.form == integer) {
    out += value.form == null ? "null" : std::to_string(value.integer);
  } else {
    append_json(out, value.text);
  }
}

void respond_json(const command_link& link, std::string json) {
  link.exchange->respond({.body = std::move(json), .content_type = "application/json"});
}

struct tail_rate_limit {
  std::chrono::steady_clock::time_point window_end;
  int remaining_count = 0;
  std::uint64_t skipped_count = 0;
};

void stream_messages(const command_link::pointer& link, const reply_list& pushes,
                     tail_rate_limit rate_limit) {
  if (const auto now = std::chrono::steady_clock::now(); now >= rate_limit.window_end)
    rate_limit = {now + std::chrono::seconds{1}, max_tail_messages_per_second,
                  rate_limit.skipped_count};
  std::string lines;
  for (const reply_value& push : pushes) {
    const reply_list& parts = push.elements;
    if (parts.size() < 3 || !parts[0].text.ends_with("message"))
      continue;
    if (rate_limit.remaining_count == 0) {
      ++rate_limit.skipped_count;
      continue;
    }
    --rate_limit.remaining_count;
    const std::string_view channel = parts[parts.size() - 2].text;
    const std::string_view payload = parts.back().text;
    lines += fmt::format(R"({{"skipped":{},"size":{},"channel":)", rate_limit.skipped_count,
                         payload.size());
    append_json(lines, channel.substr(0, max_tail_field_bytes));
    lines += R"(,"payload":)";
    append_json(lines, payload.substr(0, max_tail_field_bytes));
    lines += "}\n";
  }
  link->exchange->stream(lines, [link, rate_limit] {
    link->send_commands({}, [link, rate_limit](const reply_list& next_pushes) {
      stream_messages(link, next_pushes, rate_limit);
    });
  });
}

} // namespace

void handle_commands(const command_link::pointer& link) {
  const auto commands = parse_body(*link->exchange, is_dashboard_command);
  if (commands.empty())
    return;
  link->send_commands(commands, [link](reply_list replies) {
    constexpr std::size_t header_bytes = 1024;
    const reply_value list{.form = reply_value::kind::array, .elements = std::move(replies)};
    const std::size_t json_bytes = estimate_json_bytes(list);
    if (json_bytes > max_json_bytes)
      return link->exchange->respond_error(
          http_status::bad_request,
          fmt::format("the reply is over {} MB as JSON, which is too large to show",
                      max_json_bytes >> 20));
    std::string json = fmt::format(R"({{"roundTrip":{},"replies":)", link->round_trip.count());
    json.reserve(json_bytes + header_bytes);
    append_json(json, list);
    respond_json(*link, std::move(json += '}'));
  });
}

void handle_queues(const command_link::pointer& link) {
  const auto lines = parse_body(*link->exchange);
  if (lines.empty())
    return;
  const std::int64_t limit = to_integer(lines[0][0]).value_or(0);
  if (limit < 1 || limit > max_queues_per_page)
    return link->exchange->respond_error(
        http_status::bad_request, fmt::format("page limit '{:.64}' must be an integer from 1 to {}",
                                              lines[0][0], max_queues_per_page));
  const auto respond = [link](std::expected<queue_ranking, error> ranking) {
    if (!ranking) {
      link->respond_if_error({.form = reply_value::kind::error, .text = ranking.error().text()});
      return;
    }
    std::string json = fmt::format(R"({{"total":{},"queues":[)", ranking.value().total);
    for (const auto& [name, rank_value, statistics] : ranking.value().rows) {
      json += fmt::format(R"({}{{"rank":{},"name":)", json.ends_with('[') ? "" : ",", rank_value);
      append_json(json, name);
      json += R"(,"stats":)";
      append_json(json, statistics);
      json += '}';
    }
    respond_json(*link, json + "]}");
  };
  rank_queues(link, {lines[0].begin() + 1, lines[0].end()}, limit, respond);
}

void handle_tail(const command_link::pointer& link) {
  const auto commands = parse_body(*link->exchange, is_subscribe_command);
  if (commands.empty())
    return;
  link->send_commands({commands[0]}, [link](const reply_list& replies) {
    if (!link->respond_if_error(replies[0]))
      stream_messages(link, replies, {});
  });
}

} // namespace troupe
