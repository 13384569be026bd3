// Each part of an input is a frame from a leader to a replica, whose clients watch and wait. The
// checksum and the position of a batch are computed here.

#include "broker/replication/replication.hpp"

#include "fuzz/harness/allocation_limit.hpp"
#include "fuzz/harness/checked_client.hpp"
#include "fuzz/harness/stored_samples.hpp"
#include "fuzz/target.hpp"

namespace troupe::fuzz {

namespace {

constexpr std::size_t max_frames = 32;

/// The first byte is the frame kind. If it is not a valid kind, the remaining bytes are sent
/// unframed.
std::string generate_frame(input_reader input, log_position next) {
  const auto kind = input.read_number<frame_kind>();
  if (kind < frame_kind::resume || kind > frame_kind::messages)
    return std::string{input.read_remaining()};
  frame_fields fields{};
  if (kind == frame_kind::batch)
    fields = {next, input.read_number<std::uint8_t>()};
  else if (kind != frame_kind::snapshot_part && kind != frame_kind::messages)
    fields = input.read_number<frame_fields>();
  const shared_bytes frame = make_frame(kind, fields, std::array{input.read_remaining()});
  return {frame.data(), frame.capacity()};
}

/// Waits until the disk thread has completed all of the replica's pending work.
void wait_for_disk(stepped_server& replica) {
  const auto is_done = std::make_shared<bool>(false);
  replica.get_services().storage.get_scheduler().offload(
      scheduler::io_queue::background, [] { return std::expected<void, error>{}; },
      [is_done](const std::expected<void, error>&) { *is_done = true; });
  replica.run_until([&] { return *is_done && replica.get_services().storage.is_loaded(); });
  replica.get_services()
      .replicator.on_progress(); // Otherwise the link would wait for its next tick.
}

bool run_replication(std::string_view input) {
  const allocation_limit limit;
  memory_socket leader;
  memory_socket::next_outgoing = &leader;
  options settings = stepped_server::make_limited_options();
  settings.replica_of = {"127.0.0.1", 1};
  stepped_server replica{settings};
  replica.run_until([&] { return !leader.received.empty(); });

  checked_client reader{replica, true};
  for (const test_command& command : parse_commands(
           "PSUBSCRIBE *; CLIENT TRACKING ON; WATCH K; TYPE K; XREAD BLOCK 0 STREAMS K 0", "k"))
    reader.send(command.args);
  replica.run_until_idle();

  const std::vector<std::string_view> parts = split(input, part_separator);
  for (std::size_t index = 0; index < std::min(parts.size(), max_frames) && !replica.is_stopped();
       ++index) {
    leader.send(generate_frame(input_reader{parts[index]},
                               replica.get_services().storage.get_or_create_journal().last() + 1));
    replica.run_until_idle();
    if (replica.get_services().replicator.link()->get_stage() != leader_link::stage::streaming ||
        parts[index] == std::string{static_cast<char>(frame_kind::snapshot_part)})
      wait_for_disk(replica);
  }
  if (replica.is_stopped())
    return false;
  reader.send({"INFO", "replication"});
  replica.run_until_idle();
  reader.read_replies();
  const bool is_streaming =
      replica.get_services().replicator.link()->get_stage() == leader_link::stage::streaming;
  if (replica.get_services().replicator.set_leader(std::nullopt))
    exercise_all_keys(replica.get_services().keyspace);
  return is_streaming;
}

std::string encode_frame_part(frame_kind kind, std::string_view bytes = {}) {
  return static_cast<char>(kind) + std::string{bytes} + part_separator;
}

std::string encode_batch_part(const stored_sample::records& records) {
  return encode_frame_part(frame_kind::batch, static_cast<char>(records.count) + records.effects);
}

input_list make_replication_seeds() {
  const std::string fields = to_bytes(frame_fields{1, 2, 3, 4, 1});
  const std::string message = to_bytes(std::array<std::uint64_t, 3>{0, 1, 2}) + "abc";
  input_list seeds{
      std::string{"\x7f+OK\r\n"} + part_separator + encode_frame_part(frame_kind::resume) +
      encode_frame_part(frame_kind::heartbeat, fields) +
      encode_frame_part(frame_kind::messages, message) +
      encode_frame_part(frame_kind::commit, fields) + encode_frame_part(frame_kind::sync, fields)};
  for (const stored_sample& stored : make_stored_samples()) {
    seeds.push_back(encode_frame_part(frame_kind::resume) +
                    encode_batch_part(stored.create_records) +
                    encode_batch_part(stored.mutate_records));
    seeds.push_back(encode_frame_part(frame_kind::snapshot_begin, fields) +
                    encode_frame_part(frame_kind::snapshot_part, stored.snapshot) +
                    encode_frame_part(frame_kind::snapshot_part) +
                    encode_batch_part(stored.mutate_records));
  }
  return seeds;
}

} // namespace

const target replication_target{"replication", run_replication, make_replication_seeds};

} // namespace troupe::fuzz
