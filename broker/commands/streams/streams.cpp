// The commands that add, remove and list a stream's entries.

#include "broker/commands/families.hpp"
#include "broker/commands/streams/stream_syntax.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace streams_family {
namespace {

/// The trimming options of XADD and XTRIM.
class trim_options {
public:
  /// Consumes the next option and returns true if it is a trimming option.
  std::expected<bool, error> take_option(option_reader& options) {
    if (options.take_option("LIMIT", 1)) {
      const std::int64_t limit = TRY(parse_integer(options.take_argument()));
      if (limit < 0)
        return error{"The LIMIT argument must be >= 0."};
      limit_ = limit;
      return true;
    }
    const bool by_length = options.take_option("MAXLEN", 1);
    if (!by_length && !options.take_option("MINID", 1))
      return false;
    if (std::exchange(has_strategy_, true))
      return error{"syntax error, MAXLEN and MINID options at the same time are not compatible"};
    rule_.approximate = options.take_option("~", 1);
    if (!rule_.approximate)
      options.take_option("=", 1);
    if (!by_length) {
      rule_.min_id = TRY(parse_id(options.take_argument()));
      return true;
    }
    const std::int64_t length = TRY(parse_integer(options.take_argument()));
    if (length < 0)
      return error{"The MAXLEN argument must be >= 0."};
    rule_.max_length = length;
    return true;
  }

  std::expected<trim_rule, error> build_rule(const packing_limits& packing, bool required) {
    if (limit_.value_or(0) > 0 && !has_strategy_)
      return error{"syntax error, LIMIT cannot be used without specifying a trimming strategy"};
    if (required && !has_strategy_)
      return error{"syntax error, XTRIM must be called with a trimming strategy"};
    if (limit_ && !rule_.approximate)
      return error{"syntax error, LIMIT cannot be used without the special ~ option"};
    if (rule_.approximate && limit_ != 0)
      rule_.limit = limit_.value_or(get_default_limit(packing.stream_block_entries));
    return rule_;
  }

private:
  /// The number of entries in 100 blocks.
  static std::size_t get_default_limit(std::int64_t block_entries) {
    return 100 * (block_entries > 0 ? std::min<std::int64_t>(block_entries, 10'000) : 100);
  }

  trim_rule rule_;
  bool has_strategy_ = false;
  std::optional<std::size_t> limit_;
};

/// XADD's id argument: "*", "ms-*" or an explicit id.
struct requested_id {
  std::optional<stream_id> id;
  bool auto_sequence = false;
};

std::expected<requested_id, error> parse_requested_id(std::string_view text) {
  if (text == "*")
    return requested_id{};
  const bool auto_sequence = text.ends_with("-*") && text.find('-') == text.size() - 2;
  return requested_id{TRY(parse_id(text.substr(0, text.size() - (auto_sequence ? 2 : 0)))),
                      auto_sequence};
}

std::expected<stream_id, error> resolve_id(const command_context& context, const stream& target,
                                           requested_id requested) {
  const stream_id last = target.history.last_id;
  const auto generated_id = target.next_id(to_wall_ms(context.get_clock(), get_now_ms(context)));
  if (!generated_id)
    return error{"The stream has exhausted the last possible ID, unable to add more items"};
  stream_id id = requested.id.value_or(*generated_id);
  if (requested.auto_sequence && id.ms == last.ms)
    id.sequence = last.sequence + 1; // A wraparound is rejected below.
  if (id <= last)
    return error{"The ID specified in XADD is equal or smaller than the target stream top item"};
  return id;
}

void trim_and_notify(stream_key& target, std::size_t count) {
  target.trim(count);
  if (count > 0)
    target.notify(event_class::stream, "xtrim");
}

std::expected<void, error> add_entry(command_context& context, std::string_view name,
                                     arguments rest) {
  option_reader options{rest};
  trim_options trimming;
  bool may_create = true;
  while (!options.is_done() && options.rest()[0] != "*") {
    if (options.take_option("NOMKSTREAM"))
      may_create = false;
    else if (!TRY(trimming.take_option(options)))
      break;
  }
  const requested_id requested =
      options.is_done() ? requested_id{} : TRY(parse_requested_id(options.take_argument()));
  const trim_rule rule = TRY(trimming.build_rule(context.db().context().packing, false));
  const stream_fields fields = options.rest();
  if (fields.empty() || fields.size() % 2 != 0)
    return make_argument_count_error(context.spec);
  if (requested.id == stream_id{} && !requested.auto_sequence)
    return error{"The ID specified in XADD must be greater than 0-0"};

  stream_key target = TRY(context.open<stream_key>(name));
  if (!target.exists() && !may_create) {
    context.reply.write_null();
    return {};
  }
  const stream_id id = TRY(resolve_id(context, *target, requested));
  stream_reply{context.reply}.write_id(id);
  target.append(id, fields);
  target.notify(event_class::stream, "xadd");
  trim_and_notify(target, target->count_entries_to_trim(rule));
  return {};
}

std::expected<void, error> trim_stream(command_context& context, std::string_view name,
                                       arguments rest) {
  trim_options trimming;
  for (option_reader options{rest}; !options.is_done();)
    if (!TRY(trimming.take_option(options)))
      return make_syntax_error();
  const trim_rule rule = TRY(trimming.build_rule(context.db().context().packing, true));
  stream_key target = TRY(context.open<stream_key>(name));
  const std::size_t count = target->count_entries_to_trim(rule);
  context.reply.write_count(count);
  trim_and_notify(target, count);
  return {};
}

std::expected<void, error> remove_entries(command_context& context, stream_key& target,
                                          arguments id_texts) {
  std::size_t removed = 0;
  if (target.exists())
    for (const id_list ids = TRY(parse_ids(id_texts)); const stream_id id : ids)
      removed += target.remove(id) ? 1 : 0;
  context.reply.write_count(removed);
  if (removed > 0)
    target.notify(event_class::stream, "xdel");
  return {};
}

void get_length(command_context& context, stream_key& source) {
  context.reply.write_count(source->length);
}

template <bool Reverse>
std::expected<void, error> list_range(command_context& context, std::string_view name,
                                      std::string_view from, std::string_view to, arguments rest) {
  const stream_id low = TRY(parse_interval_start(Reverse ? to : from));
  const stream_id high = TRY(parse_interval_end(Reverse ? from : to));
  std::size_t count = SIZE_MAX;
  for (option_reader options{rest}; !options.is_done();) {
    if (!options.take_option("COUNT", 1))
      return make_syntax_error();
    count = std::max<std::int64_t>(TRY(parse_integer(options.take_argument())), 0);
  }
  const stream_key source = TRY(context.open<stream_key>(name));
  if (count == 0 && source.exists())
    context.reply.write_null_array();
  else
    stream_reply{context.reply}.write_entries(source->read_range(low, high, count, Reverse));
  return {};
}

std::expected<void, error> set_last_id(command_context& context, std::string_view name,
                                       std::string_view text, arguments rest) {
  const stream_id id = TRY(parse_id(text));
  std::optional<std::uint64_t> added;
  stream_id max_deleted;
  for (option_reader options{rest}; !options.is_done();) {
    if (options.take_option("ENTRIESADDED", 1)) {
      const std::int64_t count = TRY(parse_integer(options.take_argument()));
      if (count < 0)
        return error{"entries_added must be positive"};
      added = count;
    } else if (options.take_option("MAXDELETEDID", 1)) {
      max_deleted = TRY(parse_id(options.take_argument()));
      if (id < max_deleted)
        return error{
            "The ID specified in XSETID is smaller than the provided max_deleted_entry_id"};
    } else {
      return make_syntax_error();
    }
  }
  stream_key target = TRY(context.open<stream_key>(name));
  if (!target.exists())
    return make_no_such_key_error();
  const stream_history old = target->history;
  if (id < old.max_deleted)
    return error{"The ID specified in XSETID is smaller than current max_deleted_entry_id"};
  if (id < target->top_id())
    return error{"The ID specified in XSETID is smaller than the target stream top item"};
  if (added && *added < target->length)
    return error{"The entries_added specified in XSETID is smaller than the target stream length"};
  context.reply.write_ok();
  target.set_history(id, added.value_or(old.entries_added),
                     max_deleted != stream_id{} ? max_deleted : old.max_deleted);
  target.notify(event_class::stream, "xsetid");
  return {};
}

constexpr command_spec commands[] = {
    {"XADD",
     "key [NOMKSTREAM] [<MAXLEN|MINID> [=|~] threshold [LIMIT count]] <*|id> field value [field "
     "value ...]",
     flag::write | flag::grows | flag::fast, one_key,
     "Appends an entry to a stream, and optionally trims the stream.", run<add_entry>,
     key_use::updates},
    {"XTRIM", "key <MAXLEN|MINID> [=|~] threshold [LIMIT count]", flag::write, one_key,
     "Removes a stream's oldest entries.", run<trim_stream>, key_use::deletes},
    {"XDEL", "key id [id ...]", flag::write | flag::fast, one_key, "Removes entries by their ids.",
     run<remove_entries>, key_use::deletes},
    {"XLEN", "key", flag::read | flag::fast, one_key, "Counts a stream's entries.", run<get_length>,
     key_use::measures},
    {"XRANGE", "key start end [COUNT count]", flag::read, one_key,
     "Lists the entries between two ids, oldest first.", run<list_range<false>>},
    {"XREVRANGE", "key end start [COUNT count]", flag::read, one_key,
     "Lists the entries between two ids, newest first.", run<list_range<true>>},
    {"XSETID", "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     flag::write | flag::grows | flag::fast, one_key, "Sets a stream's last generated id.",
     run<set_last_id>, key_use::updates},
};

} // namespace
} // namespace streams_family

command_list get_stream_commands() {
  return streams_family::commands;
}

} // namespace troupe
