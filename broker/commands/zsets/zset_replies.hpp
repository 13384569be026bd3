#pragma once

#include "store/command/reply_sink.hpp"
#include "store/types/zset_key.hpp"

// Reply formats for sorted-set members.

namespace troupe {

inline void reply_name_and_score(reply_sink& reply, scored_member member) {
  reply.write_bulk(member.name);
  reply.write_double(member.score);
}

/// Writes the header for `count` members, and returns a function that writes one member.
inline auto begin_members(reply_sink& reply, std::size_t count, bool with_scores) {
  if (with_scores)
    reply.begin_pairs(count);
  else
    reply.begin_array(count);
  return [&reply, with_scores](scored_member member) {
    if (with_scores) {
      reply.begin_pair();
      reply_name_and_score(reply, member);
    } else {
      reply.write_bulk(member.name);
    }
  };
}

} // namespace troupe
