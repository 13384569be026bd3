#include "store/rdb/value.hpp"
#include "store/types/hash_key.hpp"
#include "store/types/list_key.hpp"
#include "store/types/set_key.hpp"
#include "store/types/stream_key.hpp"
#include "store/types/string_key.hpp"
#include "store/types/zset_key.hpp"

namespace troupe::rdb {

namespace {

void store_hash(const value& contents, hash_key hash) {
  for (std::size_t index = 0; index < contents.strings.size() / 2; ++index) {
    const auto expiry =
        contents.field_expiries.empty() ? std::nullopt : contents.field_expiries[index];
    if (expiry && *expiry < hash.context().get_wall_time())
      continue;
    const bool was_large = hash.is_large();
    hash.set(contents.strings[2 * index], contents.strings[2 * index + 1]);
    if (!was_large && contents.field_expiries.empty())
      hash.reserve_fields(contents.strings.size() / 2);
    if (expiry)
      hash.set_field_expiry(contents.strings[2 * index],
                            std::min(*expiry, unix_ms{hash_key::max_field_expiry}));
  }
}

void store_stream(const value& contents, stream_key target) {
  const store_clock& clock = target.context().clock;
  stream_fields strings = contents.strings;
  for (const auto& [id, width] : contents.entries) {
    target.append(id, strings.first(width));
    strings = strings.subspan(width);
  }
  target.set_history(contents.history.last_id, contents.history.entries_added,
                     contents.history.max_deleted);
  for (const group_contents& group : contents.groups) {
    target.set_group(group.name, group.position.last_delivered, group.position.entries_read);
    for (const auto& consumer : group.consumers)
      target.set_consumer(group.name, consumer.name, to_store_ms(clock, consumer.seen_ms),
                          to_store_ms(clock, consumer.active_ms));
    for (const auto& item : group.pending)
      target.deliver(group.name, *item.owner, to_store_ms(clock, item.time_ms), item.count,
                     {&item.id, 1});
  }
}

} // namespace

void store_value(const value& contents, key& target, std::optional<due_time> expiry) {
  if (contents.type == value_type::string)
    return string_key{target}.assign(contents.strings[0], expiry);
  target.erase();
  if (contents.type == value_type::list)
    list_key{target}.push(side::back, contents.strings);
  else if (contents.type == value_type::set)
    set_key{target}.fill(contents.strings);
  else if (contents.type == value_type::hash)
    store_hash(contents, hash_key{target});
  else if (contents.type == value_type::zset)
    zset_key{target}.assign(contents.members);
  else
    store_stream(contents, stream_key{target});
  if (expiry && target.exists())
    target.set_expiry(expiry);
}

} // namespace troupe::rdb
