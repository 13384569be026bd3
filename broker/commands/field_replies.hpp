#pragma once

#include "broker/commands/sampling.hpp"
#include "broker/commands/scanning.hpp"
#include "store/types/field_key.hpp"

#include <absl/container/flat_hash_set.h>

// Handlers shared by hashes and sets. `Key` is `hash_key` or `set_key`.

namespace troupe {

/// Samples `request.count` fields in O(count) time. `source` must not change during sampling.
template <class Key>
class field_sampler {
public:
  field_sampler(const Key& source, random_source& random, sample_request request)
      : source_(source), random_(random), ranks_(random, source.size(), request.repeats),
        repeats_(request.repeats || request.count == 1),
        selects_all_(!request.repeats && request.count >= source.size()) {
    // Rejection sampling from the hash table is fastest until duplicates become frequent.
    if (request.count > 1 && (!source.is_large() || request.count > source.size() / 4))
      pool_ = source.get_all_fields();
  }

  /// Calls `visit(field)` with the next sampled field.
  template <class Visit>
  void visit_next(Visit&& visit) {
    if (!pool_.items.empty())
      return visit(pool_.items[selects_all_ ? next_index_++ : ranks_.next()]);
    for (bool accepted = false; !accepted;) {
      source_.visit_random(random_, [&](field item) {
        accepted = repeats_ || sampled_.insert(item.name.data()).second;
        if (accepted)
          visit(item);
      });
    }
  }

private:
  const Key& source_;
  random_source& random_;
  rank_sampler ranks_;
  bool repeats_;
  bool selects_all_;
  std::size_t next_index_ = 0;
  field_views pool_;
  absl::flat_hash_set<const void*> sampled_;
};

/// Writes the name, and the value if `with_value`. Returns the number of data bytes written.
inline std::size_t write_field(reply_sink& reply, field item, bool with_value) {
  reply.write_bulk(item.name);
  if (with_value)
    reply.write_bulk(item.value);
  return item.name.size() + (with_value ? item.value.size() : 0);
}

/// HRANDFIELD and SRANDMEMBER.
template <class Key>
std::expected<void, error> get_random_fields(command_context& context, std::string_view name,
                                             arguments rest) {
  constexpr std::string_view values_keyword = Key::kind == value_type::hash ? "WITHVALUES" : "";
  const auto request =
      rest.empty() ? sample_request{} : TRY(parse_sample_request(rest, values_keyword));
  const auto source = TRY(context.open<Key>(name));
  field_sampler sampler{source, context.random(), request};
  const auto write_next = [&] {
    std::size_t bytes = 0;
    sampler.visit_next(
        [&](field item) { bytes = write_field(context.reply, item, request.with_values); });
    return bytes;
  };
  if (!rest.empty())
    return reply_with_sample(context.reply, request, source.size(), write_next);
  if (source.size() > 0)
    write_next();
  else
    context.reply.write_null();
  return {};
}

/// HSCAN and SSCAN.
template <class Key>
std::expected<void, error> scan_fields(command_context& context, Key& source,
                                       std::string_view cursor_text, arguments rest) {
  std::uint64_t cursor = TRY(parse_cursor(cursor_text));
  // As in Redis, the options are not parsed if the key does not exist.
  const scan_options options =
      TRY(parse_scan_options(source.exists() ? rest : arguments{}, Key::kind));
  field_views found = source.scan(cursor, options.count);
  std::erase_if(found.items, [&](field item) { return !options.matches_pattern(item.name); });
  const bool with_values = Key::kind == value_type::hash && !options.no_values;
  begin_scan_reply(context.reply, cursor, found.items.size() * (with_values ? 2 : 1));
  for (const field item : found.items)
    write_field(context.reply, item, with_values);
  return {};
}

/// HDEL and SREM.
template <class Key>
void remove_fields(command_context& context, Key& target, arguments names) {
  constexpr bool is_hash = Key::kind == value_type::hash;
  const auto removed =
      std::ranges::count_if(names, [&](std::string_view name) { return target.remove(name); });
  context.reply.write_integer(removed);
  if (removed > 0)
    target.notify_removal(is_hash ? event_class::hash : event_class::set,
                          is_hash ? "hdel" : "srem");
}

/// HLEN and SCARD.
template <class Key>
void count_fields(command_context& context, Key& source) {
  context.reply.write_count(source.size());
}

} // namespace troupe
