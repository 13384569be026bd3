#pragma once

#include "actors/keyspace/actor_state.hpp"
#include "store/command/reply_sink.hpp"

namespace troupe {

/// A published message for the subscribers of one channel or pattern.
class publication {
public:
  /// From this size on, subscribers share one copy of the payload instead of each getting its own.
  static constexpr std::size_t shared_payload_bytes = 8192;

  void write_to(reply_sink& subscriber) const {
    const bool by_pattern = via->kind == actor_kind::pattern;
    subscriber.begin_push(by_pattern ? 4 : 3);
    subscriber.write_label(by_pattern                         ? "pmessage"
                           : via->kind == actor_kind::channel ? "message"
                                                              : "smessage");
    if (by_pattern)
      subscriber.write_bulk(via->name());
    subscriber.write_bulk(channel);
    if (payload_block)
      subscriber.write_shared_bulk(payload, payload_block);
    else
      subscriber.write_bulk(payload);
  }

  /// Deliveries with the same serial number are the same bytes, so one encoding serves them all.
  std::uint64_t serial = 0;
  const actor_state* via = nullptr;
  std::string_view channel;
  std::string_view payload;
  shared_bytes payload_block;
  /// It must not arrive before the log is committed to here: its sender's earlier writes.
  std::uint64_t awaited_position = 0;
};

} // namespace troupe
