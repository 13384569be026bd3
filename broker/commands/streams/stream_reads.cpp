// XREAD and XREADGROUP.

#include "broker/commands/families.hpp"
#include "broker/commands/streams/stream_syntax.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace stream_reads_family {
namespace {

struct read_request {
  arguments keys;
  arguments ids;
  std::size_t count = SIZE_MAX;
  bool blocks = false;
  std::optional<instant> deadline;
  std::optional<std::string_view> group;
  std::string_view consumer;
  bool tracks_pending = true;
};

/// One stream of a request and the entries read from it.
struct stream_read {
  stream_key key;
  /// The exclusive start id, or `nullopt` to read a consumer group's new entries.
  std::optional<stream_id> after;
  entry_range entries;
  /// Replaces `entries` when a consumer rereads its pending entries.
  std::optional<std::vector<stream_id>> redelivered_ids;

  bool has_reply() const { return entries.size() > 0 || redelivered_ids; }
};

using stream_read_list = absl::InlinedVector<stream_read, 2>;

std::expected<std::optional<instant>, error> parse_block_timeout(const command_context& context,
                                                                 std::string_view text) {
  const std::int64_t ms =
      TRY(parse_integer_or_fail(text, "timeout is not an integer or out of range"));
  return get_deadline_after(context, static_cast<double>(ms));
}

error make_group_only_error(std::string_view option) {
  return make_error("The {} option is only supported by XREADGROUP. You called XREAD instead.",
                    option);
}

std::expected<read_request, error> parse_read_request(const command_context& context,
                                                      arguments rest, bool for_group) {
  read_request request;
  option_reader options{rest};
  while (!options.take_option("STREAMS", 1)) {
    if (options.take_option("COUNT", 1)) {
      const std::int64_t count = TRY(parse_integer(options.take_argument()));
      request.count = count > 0 ? count : SIZE_MAX;
    } else if (options.take_option("BLOCK", 1)) {
      request.blocks = true;
      request.deadline = TRY(parse_block_timeout(context, options.take_argument()));
    } else if (options.take_option("GROUP", 2)) {
      if (!for_group)
        return make_group_only_error("GROUP");
      request.group = options.take_argument();
      request.consumer = options.take_argument();
    } else if (options.take_option("NOACK")) {
      if (!for_group)
        return make_group_only_error("NOACK");
      request.tracks_pending = false;
    } else {
      return make_syntax_error();
    }
  }
  const arguments streams = options.rest();
  if (streams.size() % 2 != 0)
    return make_error(
        "Unbalanced '{}' list of streams: for each stream key an ID or '{}' must be specified.",
        get_redis_name(context.spec), for_group ? '>' : '$');
  if (for_group && !request.group)
    return error{"Missing GROUP option for XREADGROUP"};
  request.keys = streams.first(streams.size() / 2);
  request.ids = streams.last(streams.size() / 2);
  return request;
}

/// Returns false, without replying, if no stream has a result.
bool reply_with_entries(command_context& context, const stream_read_list& reads) {
  const auto count = std::ranges::count_if(reads, &stream_read::has_reply);
  if (count == 0)
    return false;
  context.reply.begin_named_values(count);
  stream_reply reply{context.reply};
  for (const stream_read& read : reads) {
    if (!read.has_reply())
      continue;
    context.reply.begin_named_value();
    context.reply.write_bulk(read.key.name());
    if (read.redelivered_ids)
      reply.write_entries(*read.key, *read.redelivered_ids);
    else
      reply.write_entries(read.entries);
  }
  return true;
}

std::expected<stream_id, error> parse_read_position(const stream& entries, std::string_view text) {
  if (text == "$")
    return entries.history.last_id;
  if (text == "+")
    return entries.top_id().previous().value_or(stream_id{});
  if (text == ">")
    return error{"The > ID can be specified only when calling XREADGROUP using the GROUP <group> "
                 "<consumer> option."};
  return parse_id(text);
}

/// Replaces each "$" with the current last id, because "$" would resolve to a later id when the
/// command is retried.
bool block_for_entries(command_context& context, const read_request& request,
                       const stream_read_list& reads) {
  std::vector<std::string_view> args{context.args.begin(), context.args.end()};
  const std::span ids = std::span{args}.last(reads.size());
  std::vector<stream_id_formatter> formatters(reads.size());
  std::vector<stream_interest> interests;
  for (std::size_t index = 0; index < reads.size(); ++index) {
    const stream_id after = reads[index].after.value_or(stream_id{});
    interests.emplace_back(after);
    if (ids[index] == "$")
      ids[index] = formatters[index](after);
  }
  return context.block_reader(args, request.keys, interests, request.deadline);
}

std::expected<void, error> read_streams(command_context& context, arguments rest) {
  const read_request request = TRY(parse_read_request(context, rest, false));
  stream_read_list reads;
  for (std::size_t index = 0; index < request.keys.size(); ++index) {
    const stream_key key = TRY(context.open<stream_key>(request.keys[index]));
    const stream_id after = TRY(parse_read_position(*key, request.ids[index]));
    reads.push_back({key, after, key->read_after(after, request.count)});
  }
  if (!reply_with_entries(context, reads) &&
      !(request.blocks && block_for_entries(context, request, reads)))
    context.reply.write_null_array();
  return {};
}

std::expected<std::optional<stream_id>, error> parse_group_position(std::string_view text) {
  if (text == ">")
    return std::optional<stream_id>{};
  if (text == "$" || text == "+")
    return make_error(
        "The {0} ID is meaningless in the context of XREADGROUP: you want to read the history of "
        "this consumer by specifying a proper ID, or use the > ID to get new messages. The {0} ID "
        "would "
        "just return an empty result set.",
        text);
  return std::optional{TRY(parse_id(text))};
}

entry_range deliver_new_entries(stream_key& key, const stream_group& group,
                                const read_request& request, std::int64_t now) {
  entry_range entries = key->read_after(group.position.last_delivered, request.count);
  if (entries.size() == 0)
    return entries;
  const group_position new_position = key->get_position_after(group.position, entries);
  key.set_group(group.name, new_position.last_delivered, new_position.entries_read);
  if (request.tracks_pending) {
    id_list ids;
    ids.reserve(entries.size());
    entries.for_each([&](const stream_entry& item) { ids.push_back(item.id); });
    key.set_consumer(group.name, request.consumer, now, now);
    key.deliver(group.name, request.consumer, now, 1, ids);
  }
  return entries;
}

std::vector<stream_id> redeliver_pending_entries(stream_key& key, const stream_group& group,
                                                 const stream_consumer& reader, stream_id after,
                                                 std::size_t count, std::int64_t now) {
  std::vector<stream_id> ids;
  for (std::size_t rank = reader.pending.count_through(after);
       rank < reader.pending.size() && ids.size() < count; ++rank) {
    const pending_entry& item = *reader.pending.at(rank);
    ids.push_back(item.id);
    if (key->find(item.id))
      key.deliver(group.name, reader.name, now, item.deliveries + 1, {&ids.back(), 1});
  }
  return ids;
}

std::expected<void, error> read_for_group(command_context& context, arguments rest) {
  const read_request request = TRY(parse_read_request(context, rest, true));
  const std::string_view name = request.group.value_or("");
  stream_read_list reads;
  for (std::size_t index = 0; index < request.keys.size(); ++index) {
    const stream_key key = TRY(context.open<stream_key>(request.keys[index]));
    TRY(require_group(key, name, " in XREADGROUP with GROUP option"));
    reads.push_back({key, TRY(parse_group_position(request.ids[index]))});
  }
  for (stream_read& read : reads) {
    const stream_group& group = *read.key.find_group(name);
    const stream_consumer& reader =
        read.key.touch_consumer(name, request.consumer, get_now_ms(context));
    if (read.after)
      read.redelivered_ids = redeliver_pending_entries(read.key, group, reader, *read.after,
                                                       request.count, get_now_ms(context));
    else
      read.entries = deliver_new_entries(read.key, group, request, get_now_ms(context));
  }
  const auto block = [&] {
    const std::vector<stream_interest> interests(reads.size(), std::string{name});
    return context.block_reader(context.args, request.keys, interests, request.deadline);
  };
  if (!reply_with_entries(context, reads) && !(request.blocks && block()))
    context.reply.write_null_array();
  return {};
}

constexpr key_positions keys_then_ids{.keyword_divisor = 2, .keyword = "STREAMS"};

constexpr command_spec commands[] = {
    {"XREAD", "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     flag::read | flag::blocking, keys_then_ids,
     "Reads the entries after an id from each stream, optionally blocking.", run<read_streams>},
    {"XREADGROUP",
     "GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] STREAMS key [key ...] id [id "
     "...]",
     flag::write | flag::blocking, keys_then_ids,
     "Delivers new entries to a group's consumer, or rereads its pending entries.",
     run<read_for_group>, key_use::reads},
};

} // namespace
} // namespace stream_reads_family

command_list get_stream_read_commands() {
  return stream_reads_family::commands;
}

} // namespace troupe
