// Commands for pending entries, which are delivered but not yet acknowledged.

#include "broker/commands/families.hpp"
#include "broker/commands/streams/stream_syntax.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace stream_pending_family {
namespace {

/// XAUTOCLAIM scans at most `COUNT * attempts_per_claim` entries.
constexpr std::int64_t attempts_per_claim = 10;
constexpr std::int64_t max_auto_claims = INT64_MAX / sizeof(stream_id);

bool is_idle_for(const pending_entry& item, std::int64_t min_idle_ms, std::int64_t now) {
  return min_idle_ms <= 0 || now - item.delivered_ms >= min_idle_ms;
}

std::expected<void, error> acknowledge_entries(command_context& context, stream_key& target,
                                               std::string_view group, arguments id_texts) {
  context.reply.write_count(target.find_group(group) != nullptr
                                ? target.acknowledge(group, TRY(parse_ids(id_texts)))
                                : 0);
  return {};
}

void reply_summary(command_context& context, const stream_group& group) {
  context.reply.begin_array(4);
  context.reply.write_count(group.pending.size());
  if (group.pending.empty()) {
    context.reply.write_null();
    context.reply.write_null();
    return context.reply.write_null_array();
  }
  for (const std::size_t rank : {std::size_t{0}, group.pending.size() - 1})
    stream_reply{context.reply}.write_id(group.pending.at(rank)->id);
  const auto has_pending = [](const auto& name_and_consumer) {
    return !name_and_consumer.second.pending.empty();
  };
  context.reply.begin_array(std::ranges::count_if(group.consumers, has_pending));
  for (const auto& [name, consumer] : group.consumers) {
    if (consumer.pending.empty())
      continue;
    context.reply.begin_array(2);
    context.reply.write_bulk(name);
    context.reply.write_bulk(number_text{static_cast<std::int64_t>(consumer.pending.size())});
  }
}

struct pending_query {
  std::int64_t min_idle_ms = 0;
  stream_id low;
  stream_id high;
  std::int64_t count = 0;
  std::optional<std::string_view> consumer;
};

std::expected<pending_query, error> parse_pending_query(arguments rest) {
  if (rest.size() < 3 || rest.size() > 6)
    return make_syntax_error();
  pending_query query;
  option_reader options{rest};
  if (options.take_option("IDLE"))
    query.min_idle_ms = TRY(parse_integer(options.take_argument()));
  rest = options.rest();
  if (rest.size() < 3)
    return make_syntax_error();
  query.count = TRY(parse_integer(rest[2]));
  query.low = TRY(parse_interval_start(rest[0]));
  query.high = TRY(parse_interval_end(rest[1]));
  if (rest.size() > 3)
    query.consumer = rest[3];
  return query;
}

void reply_pending(command_context& context, const id_tree<pending_entry>& pending,
                   const pending_query& query) {
  std::vector<const pending_entry*> found;
  const std::size_t end = pending.count_through(query.high);
  for (std::size_t rank = pending.count_below(query.low);
       rank < end && std::ssize(found) < query.count; ++rank)
    if (const pending_entry* item = pending.at(rank);
        is_idle_for(*item, query.min_idle_ms, get_now_ms(context)))
      found.push_back(item);
  context.reply.begin_array(found.size());
  stream_reply reply{context.reply};
  for (const pending_entry* item : found) {
    context.reply.begin_array(4);
    reply.write_id(item->id);
    context.reply.write_bulk(item->owner->name);
    context.reply.write_integer(
        std::max<std::int64_t>(get_now_ms(context) - item->delivered_ms, 0));
    context.reply.write_count(item->deliveries);
  }
}

std::expected<void, error> list_pending(command_context& context, std::string_view name,
                                        std::string_view group_name, arguments rest) {
  const pending_query query = rest.empty() ? pending_query{} : TRY(parse_pending_query(rest));
  const stream_key source = TRY(context.open<stream_key>(name));
  const stream_group& group = *TRY(require_group(source, group_name));
  if (rest.empty())
    reply_summary(context, group);
  else if (!query.consumer)
    reply_pending(context, group.pending, query);
  else if (const stream_consumer* owner = find_by_name(group.consumers, *query.consumer))
    reply_pending(context, owner->pending, query);
  else
    context.reply.begin_array(0);
  return {};
}

/// Transfers pending entries to one consumer, for XCLAIM and XAUTOCLAIM.
struct claim_request {
  /// Claims the entry if it is eligible. An entry deleted from the stream is removed from the
  /// pending list instead.
  void try_claim(stream_id id) {
    const pending_entry* item = group.pending.find(id);
    if (!target->find(id)) {
      if (target.acknowledge(group.name, {&id, 1}) > 0)
        deleted_ids.push_back(id);
    } else if (item != nullptr ? is_idle_for(*item, min_idle_ms, now) : force) {
      const std::uint64_t delivery_count =
          (item != nullptr ? item->deliveries : 1) + (ids_only ? 0 : 1);
      target.deliver(group.name, consumer, delivered_ms,
                     deliveries >= 0 ? deliveries : delivery_count, {&id, 1});
      claimed_ids.push_back(id);
    }
  }

  /// Updates the consumer's timestamps and replies with the claimed entries.
  void finish_claim(reply_sink& sink) {
    if (!claimed_ids.empty())
      target.set_consumer(group.name, consumer, now, now);
    if (ids_only)
      stream_reply{sink}.write_ids(claimed_ids);
    else
      stream_reply{sink}.write_entries(*target, claimed_ids);
  }

  stream_key& target;
  const stream_group& group;
  std::string_view consumer;
  std::int64_t min_idle_ms;
  std::int64_t now;
  std::int64_t delivered_ms = now;
  /// If negative, the delivery count is derived from its previous value.
  std::int64_t deliveries = -1;
  bool force = false;
  bool ids_only = false;
  std::vector<stream_id> claimed_ids;
  std::vector<stream_id> deleted_ids;
};

/// Returns the id of the LASTID option, or 0-0.
std::expected<stream_id, error> parse_claim_options(option_reader options, claim_request& request) {
  stream_id last_id;
  while (!options.is_done()) {
    if (options.take_option("FORCE")) {
      request.force = true;
    } else if (options.take_option("JUSTID")) {
      request.ids_only = true;
    } else if (options.take_option("IDLE", 1)) {
      const auto idle = TRY(parse_integer_or_fail(options.take_argument(),
                                                  "Invalid IDLE option argument for XCLAIM"));
      request.delivered_ms = request.now - std::max<std::int64_t>(idle, 0);
    } else if (options.take_option("TIME", 1)) {
      request.delivered_ms =
          to_store_ms(request.target.context().clock,
                      TRY(parse_integer_or_fail(options.take_argument(),
                                                "Invalid TIME option argument for XCLAIM")));
    } else if (options.take_option("RETRYCOUNT", 1)) {
      request.deliveries = TRY(parse_integer_or_fail(
          options.take_argument(), "Invalid RETRYCOUNT option argument for XCLAIM"));
    } else if (options.take_option("LASTID", 1)) {
      last_id = TRY(parse_id(options.take_argument()));
    } else {
      return make_error("Unrecognized XCLAIM option '{}'", options.take_argument());
    }
  }
  // The client's clock may differ from ours, so an impossible time is not an error.
  if (request.delivered_ms < 0 || request.delivered_ms > request.now)
    request.delivered_ms = request.now;
  return last_id;
}

std::expected<void, error> claim_entries(command_context& context, stream_key& target,
                                         std::string_view group_name, std::string_view consumer,
                                         std::string_view min_idle, arguments rest) {
  const stream_group& group = *TRY(require_group(target, group_name));
  claim_request request{
      target, group, consumer,
      TRY(parse_integer_or_fail(min_idle, "Invalid min-idle-time argument for XCLAIM")),
      get_now_ms(context)};
  id_list ids;
  for (const std::string_view text : rest) {
    auto id = parse_id(text);
    if (!id)
      break;
    ids.push_back(id.value());
  }
  const stream_id last_id =
      TRY(parse_claim_options(option_reader{rest.subspan(ids.size())}, request));

  if (last_id > group.position.last_delivered)
    target.set_group(group_name, last_id, group.position.entries_read);
  target.touch_consumer(group_name, consumer, request.now);
  for (const stream_id id : ids)
    request.try_claim(id);
  request.finish_claim(context.reply);
  return {};
}

std::expected<void, error> claim_idle_entries(command_context& context, std::string_view name,
                                              std::string_view group_name,
                                              std::string_view consumer, std::string_view min_idle,
                                              std::string_view start, arguments rest) {
  const auto min_idle_ms =
      TRY(parse_integer_or_fail(min_idle, "Invalid min-idle-time argument for XAUTOCLAIM"));
  const stream_id low = TRY(parse_interval_start(start));
  std::int64_t count = 100;
  bool ids_only = false;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("COUNT", 1)) {
      count = to_integer(options.take_argument()).value_or(0);
      if (count < 1 || count > max_auto_claims)
        return error{"COUNT must be > 0"};
    } else if (options.take_option("JUSTID")) {
      ids_only = true;
    } else {
      return make_syntax_error();
    }
  }
  stream_key target = TRY(context.open<stream_key>(name));
  const stream_group& group = *TRY(require_group(target, group_name));
  claim_request request{target, group, consumer, min_idle_ms, get_now_ms(context)};
  request.ids_only = ids_only;

  target.touch_consumer(group_name, consumer, request.now);
  const id_tree<pending_entry>& pending = group.pending;
  std::size_t rank = pending.count_below(low);
  for (std::int64_t attempts = count * attempts_per_claim;
       attempts > 0 && rank < pending.size() &&
       std::ssize(request.claimed_ids) + std::ssize(request.deleted_ids) < count;
       --attempts) {
    const stream_id id = pending.at(rank)->id;
    request.try_claim(id);
    rank = pending.count_through(id);
  }
  context.reply.begin_array(3);
  stream_reply{context.reply}.write_id(rank < pending.size() ? pending.at(rank)->id : stream_id{});
  request.finish_claim(context.reply);
  stream_reply{context.reply}.write_ids(request.deleted_ids);
  return {};
}

constexpr command_spec commands[] = {
    {"XACK", "key group id [id ...]", flag::write | flag::fast, one_key,
     "Acknowledges delivered entries.", run<acknowledge_entries>, key_use::updates},
    {"XPENDING", "key group [[IDLE min-idle-time] start end count [consumer]]", flag::read, one_key,
     "Summarizes or lists a consumer group's pending entries.", run<list_pending>},
    {"XCLAIM",
     "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] "
     "[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
     flag::write | flag::fast, one_key, "Transfers pending entries to a consumer by id.",
     run<claim_entries>, key_use::updates},
    {"XAUTOCLAIM", "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     flag::write | flag::fast, one_key, "Transfers idle pending entries to a consumer.",
     run<claim_idle_entries>, key_use::deletes},
};

} // namespace
} // namespace stream_pending_family

command_list get_stream_pending_commands() {
  return stream_pending_family::commands;
}

} // namespace troupe
