#pragma once

#include "broker/config/node_address.hpp"
#include "broker/protocol/input_buffer.hpp"
#include "broker/replication/messages.hpp"
#include "store/command/command.hpp"

#include <array>

// The link between a leader and a replica: frames one way, RESP commands the other.
// docs/replication-protocol.md describes both.

namespace troupe {

enum class frame_kind : std::uint8_t {
  resume = 1,
  snapshot_begin = 2,
  snapshot_part = 3,
  batch = 4,
  commit = 5,
  heartbeat = 6,
  sync = 7,
  messages = 8,
  clock = 9,
  // Not frames, but RESP replies to commands. Their payload is the rest of the line.
  status_line = '+',
  error_line = '-',
};

using frame_fields = std::array<std::uint64_t, 5>;

struct frame {
  frame_kind kind;
  frame_fields fields{};
  /// Points into the block of the input buffer.
  std::string_view payload;
};

/// Returns a block that holds exactly the encoded frame.
shared_bytes make_frame(frame_kind kind, const frame_fields& fields = {},
                        std::span<const std::string_view> payload = {});
inline void append_frame(output_buffer& out, const shared_bytes& encoded) {
  out.append({encoded.data(), encoded.capacity()}, encoded);
}

/// Consumes the next frame, if it is complete.
std::expected<std::optional<frame>, error> take_frame(input_buffer& input);

frame_fields encode_heartbeat(const heartbeat& sent, log_position leader_position);
heartbeat decode_heartbeat(const frame_fields& fields);

/// Identifies a group member, and the leader and epoch that it requests to follow.
struct membership {
  node_id self;
  node_id leader;
  std::uint64_t epoch = 0;
};

/// The arguments of REPL.FOLLOW.
struct follow_request {
  std::uint64_t format = 0;
  std::uint64_t databases = 0;
  node_address address;
  /// The origin of the last term in the replica's log.
  std::uint64_t origin = 0;
  std::uint64_t term = 0;
  log_position position = 0;
  /// The replica holds data that only a leader with the same history may replace.
  bool guarded = false;
  std::optional<membership> member;
  /// Of the last term in a member's log; both are zero if that has no state version.
  std::uint64_t term_epoch = 0;
  std::uint64_t state_version = 0;
};

/// The arguments of REPL.ACK.
struct replica_progress : acknowledgement {
  /// The replica may have a subscriber to server-generated events.
  bool needs_events = false;
};

std::string encode(const follow_request& request);
std::string encode(const replica_progress& progress);
std::string encode(const node_report& report);
std::expected<follow_request, error> parse_follow_request(arguments rest);
std::expected<replica_progress, error> parse_progress(arguments rest);
std::optional<node_report> parse_report(std::string_view line);

} // namespace troupe
