#pragma once

#include "store/command/reply_sink.hpp"
#include "store/types/list_key.hpp"

namespace troupe {

/// Replies with `count` items, starting `offset` items from the end `from`. The range must be in
/// bounds.
inline void reply_with_items(reply_sink& reply, const list_key& list, side from, std::size_t offset,
                             std::size_t count) {
  reply.begin_array(count);
  if (count == 0)
    return;
  list.walk(from, offset, [&](std::string_view item) {
    reply.write_bulk(item);
    return --count > 0;
  });
}

inline void notify_push(const list_key& list, side end) {
  list.notify(event_class::list, end == side::front ? "lpush" : "rpush");
}

} // namespace troupe
