#include "broker/commands/server/descriptions.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace troupe {

namespace {

using kind = syntax_node::kind;

/// The type that a value's name implies in every command. Any other name is a string.
constexpr std::pair<std::string_view, std::string_view> types_by_name[] = {
    {"key", " key newkey source destination destkey sourcekey key1 key2 queue stream-key "},
    {"integer",
     " count n numkeys numfields index index1 index2 db offset limit len rank ms seconds "
     "milliseconds ttl-milliseconds min-idle-time entries-added entries-read decrement "
     "num-matches frequency protover bit seq "},
    {"double", " score weight longitude latitude radius width height "},
    {"unix-time", " unix-seconds unix-milliseconds unix-ms unix-time-seconds "
                  "unix-time-milliseconds "},
    {"pattern", " pattern "},
};

/// One argument of COMMAND DOCS, where a keyword is the token of the argument that follows it.
struct argument {
  std::string name;
  std::string_view type;
  std::string_view token;
  bool optional = false;
  bool repeats = false;
  /// The token is repeated with each repetition.
  bool token_repeats = false;
  std::vector<argument> parts;
};

std::string_view get_type_for_name(std::string_view name) {
  for (const auto& [type, names] : types_by_name)
    if (names.contains(fmt::format(" {} ", name)))
      return type;
  return "string";
}

argument to_argument(const syntax_node& node);

std::vector<argument> to_arguments(const syntax_node& node) {
  std::vector<argument> parts;
  for (const syntax_node& part : node.parts) {
    argument next = to_argument(part);
    const auto is_prefix = [](const argument& candidate) {
      return candidate.type == "pure-token" && !candidate.optional && !candidate.repeats;
    };
    if (node.form == kind::sequence && !parts.empty() && is_prefix(parts.back()) &&
        !next.optional && next.token.empty()) {
      next.token = parts.back().token;
      parts.pop_back();
    }
    parts.push_back(std::move(next));
  }
  return parts;
}

argument to_argument(const syntax_node& node) {
  argument result{absl::AsciiStrToLower(std::string{node.text}), get_type_for_name(node.text), "",
                  node.optional, node.repeats};
  const bool is_symbol = node.text.size() == 1 && !absl::ascii_isalpha(node.text[0]);
  if (node.form == kind::keyword || is_symbol) {
    result.type = "pure-token";
    result.token = node.text;
  } else if (node.form != kind::value) {
    result.parts = to_arguments(node);
    if (result.parts.size() == 1) {
      argument single_part = std::move(result.parts[0]);
      single_part.optional |= node.optional;
      single_part.repeats |= node.repeats;
      single_part.token_repeats |= node.repeats && !single_part.token.empty();
      return single_part;
    }
    result.type = node.form == kind::sequence ? "block" : "oneof";
    result.name = result.parts.at(0).name;
  }
  return result;
}

/// Numbers the keys of a command by the specifications in its COMMAND INFO.
struct key_counter {
  std::size_t specs;
  std::size_t next_index = 0;
};

void reply_arguments(reply_sink& reply, const std::vector<argument>& items, key_counter& keys) {
  reply.begin_array(items.size());
  for (const argument& item : items) {
    const bool is_key = item.type == "key" && keys.specs > 0;
    const flag_list flags = select_flags({{item.optional, "optional"},
                                          {item.repeats, "multiple"},
                                          {item.token_repeats, "multiple_token"}});
    reply.begin_map(2 + std::ranges::count(std::array{is_key, !item.token.empty(), !flags.empty(),
                                                      !item.parts.empty()},
                                           true));
    reply.write_label("name");
    reply.write_label(item.name);
    reply.write_label("type");
    reply.write_label(item.type == "key" && !is_key ? "string" : item.type);
    if (is_key) {
      reply.write_label("key_spec_index");
      reply.write_count(std::min(keys.next_index++, keys.specs - 1));
    }
    if (!item.token.empty()) {
      reply.write_label("token");
      reply.write_label(item.token);
    }
    if (!flags.empty()) {
      reply.write_label("flags");
      reply_flags(reply, flags);
    }
    if (!item.parts.empty()) {
      reply.write_label("arguments");
      reply_arguments(reply, item.parts, keys);
    }
  }
}

} // namespace

void reply_command_docs(reply_sink& reply, std::span<const command_entry* const> specs) {
  reply.begin_map(specs.size());
  for (const command_entry* spec : specs) {
    reply.write_label(get_redis_name(*spec));
    reply.begin_map(3);
    reply.write_label("summary");
    reply.write_label(spec->summary);
    reply.write_label("group");
    reply.write_label(spec->group);
    if (spec->subcommands.empty()) {
      key_counter keys{count_key_specs(*spec)};
      reply.write_label("arguments");
      reply_arguments(reply, to_arguments(parse_syntax(spec->syntax)), keys);
    } else {
      reply.write_label("subcommands");
      reply_command_docs(reply, spec->subcommands);
    }
  }
}

} // namespace troupe
