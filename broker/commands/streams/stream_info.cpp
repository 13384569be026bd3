// XINFO, which describes streams, groups and consumers.

#include "broker/commands/families.hpp"
#include "broker/commands/help.hpp"
#include "broker/commands/streams/stream_syntax.hpp"
#include "broker/commands/typed_handler.hpp"

namespace troupe {

namespace stream_info_family {
namespace {

constexpr std::size_t default_full_count = 10;

/// Writes the labelled values of XINFO's maps.
class info_writer {
public:
  info_writer(reply_sink& sink, const stream_key& source)
      : sink_(sink), source_(*source), clock_(source.context().clock) {}

  void write_stream_summary() {
    begin_stream(3);
    write_number("groups", source_.groups.size());
    write_boundary_entry("first-entry", source_.first_id());
    write_boundary_entry("last-entry", source_.top_id());
  }

  /// Writes up to `count` entries, and up to `count` pending entries per group and per consumer.
  void write_full_stream(std::size_t count) {
    begin_stream(2);
    sink_.write_label("entries");
    stream_reply{sink_}.write_entries(source_.read_range({}, stream_id::max(), count));
    begin_list("groups", source_.groups.size());
    for (const auto& [name, group] : source_.groups) {
      begin_named_map(name, 6);
      write_position(group.position);
      write_pending(group.pending, count, true);
      begin_list("consumers", group.consumers.size());
      for (const auto& [consumer_name, consumer] : group.consumers) {
        begin_named_map(consumer_name, 4);
        write_number("seen-time", to_wall_ms(clock_, consumer.seen_ms));
        write_number("active-time", to_wall_ms(clock_, consumer.active_ms));
        write_pending(consumer.pending, count, false);
      }
    }
  }

  void write_groups() {
    sink_.begin_array(source_.groups.size());
    for (const auto& [name, group] : source_.groups) {
      begin_named_map(name, 5);
      write_number("consumers", group.consumers.size());
      write_number("pending", group.pending.size());
      write_position(group.position);
    }
  }

  void write_consumers(const stream_group& group, std::int64_t now) {
    sink_.begin_array(group.consumers.size());
    for (const auto& [name, consumer] : group.consumers) {
      begin_named_map(name, 3);
      write_number("pending", consumer.pending.size());
      write_number("idle", std::max<std::int64_t>(now - consumer.seen_ms, 0));
      write_number("inactive",
                   consumer.active_ms == stream_consumer::never ? -1 : now - consumer.active_ms);
    }
  }

private:
  void write_number(std::string_view name, std::integral auto value) {
    sink_.write_label(name);
    sink_.write_integer(static_cast<std::int64_t>(value));
  }
  void write_optional_number(std::string_view name, std::optional<std::int64_t> value) {
    sink_.write_label(name);
    value ? sink_.write_integer(*value) : sink_.write_null();
  }
  void write_id(std::string_view name, stream_id value) {
    sink_.write_label(name);
    stream_reply{sink_}.write_id(value);
  }
  void begin_list(std::string_view name, std::size_t size) {
    sink_.write_label(name);
    sink_.begin_array(size);
  }
  void write_boundary_entry(std::string_view name, stream_id entry_id) {
    sink_.write_label(name);
    const auto item = source_.find(entry_id);
    item ? stream_reply{sink_}.write_entry(*item) : sink_.write_null();
  }

  void begin_named_map(std::string_view name, std::size_t extra_field_count) {
    sink_.begin_map(1 + extra_field_count);
    sink_.write_label("name");
    sink_.write_bulk(name);
  }

  void begin_stream(std::size_t extra_field_count) {
    sink_.begin_map(7 + extra_field_count);
    write_number("length", source_.length);
    // Clients expect these fields. There is no radix tree, so both report the block count.
    write_number("radix-tree-keys", source_.blocks.size());
    write_number("radix-tree-nodes", source_.blocks.size());
    write_id("last-generated-id", source_.history.last_id);
    write_id("max-deleted-entry-id", source_.history.max_deleted);
    write_number("entries-added", source_.history.entries_added);
    write_id("recorded-first-entry-id", source_.first_id());
  }

  void write_position(const group_position& position) {
    write_id("last-delivered-id", position.last_delivered);
    write_optional_number("entries-read", position.entries_read != group_position::unknown
                                              ? std::optional{position.entries_read}
                                              : std::nullopt);
    write_optional_number("lag", source_.get_lag(position));
  }

  void write_pending(const id_tree<pending_entry>& items, std::size_t count, bool with_owners) {
    write_number("pel-count", items.size());
    count = std::min(count, items.size());
    begin_list("pending", count);
    items.walk(0, count, false, [&](const pending_entry* item) {
      sink_.begin_array(with_owners ? 4 : 3);
      stream_reply{sink_}.write_id(item->id);
      if (with_owners)
        sink_.write_bulk(item->owner->name);
      sink_.write_integer(to_wall_ms(clock_, item->delivered_ms));
      sink_.write_count(item->deliveries);
    });
  }

  reply_sink& sink_;
  const stream& source_;
  const store_clock& clock_;
};

std::expected<void, error> describe_stream(command_context& context, stream_key& source,
                                           arguments rest) {
  if (!source.exists())
    return make_no_such_key_error();
  option_reader options{rest};
  const bool full = options.take_option("FULL");
  std::size_t count = default_full_count;
  if (full && options.take_option("COUNT", 1))
    if (const std::int64_t requested_count = TRY(parse_integer(options.take_argument()));
        requested_count >= 0)
      count = requested_count > 0 ? requested_count : SIZE_MAX;
  if (!options.is_done())
    return make_subcommand_syntax_error(context);
  info_writer writer{context.reply, source};
  full ? writer.write_full_stream(count) : writer.write_stream_summary();
  return {};
}

std::expected<void, error> describe_groups(command_context& context, stream_key& source) {
  if (!source.exists())
    return make_no_such_key_error();
  info_writer{context.reply, source}.write_groups();
  return {};
}

std::expected<void, error> describe_consumers(command_context& context, stream_key& source,
                                              std::string_view group) {
  if (!source.exists())
    return make_no_such_key_error();
  info_writer{context.reply, source}.write_consumers(
      *TRY(require_group_of_existing_stream(source, group)), get_now_ms(context));
  return {};
}

constexpr command_spec commands[] = {
    {"XINFO", "subcommand [argument ...]", 0, {}, "Describes streams and their groups."},
    {"XINFO STREAM", "key [FULL [COUNT count]]", flag::read, key_after_subcommand,
     "Describes a stream. FULL includes its entries and pending entries.", run<describe_stream>},
    {"XINFO GROUPS", "key", flag::read, key_after_subcommand,
     "Lists a stream's consumer groups and their lag.", run<describe_groups>},
    {"XINFO CONSUMERS", "key group", flag::read, key_after_subcommand, "Lists a group's consumers.",
     run<describe_consumers>},
    make_help_command("XINFO HELP"),
};

} // namespace
} // namespace stream_info_family

command_list get_stream_info_commands() {
  return stream_info_family::commands;
}

} // namespace troupe
