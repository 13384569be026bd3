#include "broker/replication/frames.hpp"

#include "broker/config/replication_options.hpp"
#include "broker/protocol/resp_request.hpp"
#include "store/base/numbers.hpp"
#include "store/command/option_reader.hpp"
#include "store/disk/format.hpp"

#include <sstream>

namespace troupe {

namespace {

struct frame_header {
  std::uint64_t kind;
  /// Covers the rest of the frame, and is seeded with `kind`.
  std::uint64_t checksum;
  std::uint64_t payload_bytes;
  frame_fields fields;
};

constexpr std::size_t checksum_start_offset = offsetof(frame_header, payload_bytes);
constexpr std::size_t max_line_bytes = 4096;
constexpr std::uint64_t serving_bit = 1;
constexpr std::uint64_t starts_election_bit = 2;

std::uint64_t encode_stamp(instant time) {
  return time.time_since_epoch().count();
}

instant decode_stamp(std::uint64_t number) {
  return instant{std::chrono::microseconds{number}};
}

std::expected<std::uint64_t, error> read_unsigned(option_reader& in) {
  const std::string_view text = in.take_argument();
  const auto number = to_integer(text);
  if (!number || *number < 0)
    return make_error("value '{:.32}' is not a non-negative integer", text);
  return static_cast<std::uint64_t>(*number);
}

std::expected<std::optional<frame>, error> take_line(input_buffer& input, std::string_view bytes) {
  const std::size_t end = bytes.substr(0, max_line_bytes).find("\r\n");
  if (end == std::string_view::npos && bytes.size() >= max_line_bytes)
    return make_error("reply line exceeds the maximum of {} bytes", max_line_bytes);
  if (end == std::string_view::npos)
    return std::optional<frame>{};
  input.consume(end + 2);
  return std::optional{frame{static_cast<frame_kind>(bytes[0]), {}, bytes.substr(1, end - 1)}};
}

} // namespace

shared_bytes make_frame(frame_kind kind, const frame_fields& fields,
                        std::span<const std::string_view> payload) {
  frame_header header{.kind = static_cast<std::uint64_t>(kind), .fields = fields};
  for (const std::string_view piece : payload)
    header.payload_bytes += piece.size();
  shared_bytes encoded{sizeof(header) + header.payload_bytes};
  store(encoded.data(), header);
  char* end = encoded.data() + sizeof(header);
  for (const std::string_view piece : payload)
    end = put(end, piece);
  store(encoded.data() + offsetof(frame_header, checksum),
        checksum({encoded.data() + checksum_start_offset, end}, header.kind));
  return encoded;
}

std::expected<std::optional<frame>, error> take_frame(input_buffer& input) {
  const std::string_view bytes{input.bytes().data(), input.size()};
  if (bytes.starts_with('+') || bytes.starts_with('-'))
    return take_line(input, bytes);
  if (bytes.size() < sizeof(frame_header))
    return std::optional<frame>{};
  const auto header = load<frame_header>(bytes.data());
  if (header.kind == 0 || header.kind > static_cast<std::uint64_t>(frame_kind::clock))
    return make_error("unknown frame kind {}: the peer does not use Troupe's replication protocol",
                      header.kind);
  if (header.payload_bytes > bytes.size() - sizeof(header))
    return std::optional<frame>{};
  const std::string_view encoded = bytes.substr(0, sizeof(header) + header.payload_bytes);
  if (checksum(encoded.substr(checksum_start_offset), header.kind) != header.checksum)
    return make_error("checksum mismatch in a frame of kind {}", header.kind);
  input.consume(encoded.size());
  return std::optional{
      frame{static_cast<frame_kind>(header.kind), header.fields, encoded.substr(sizeof(header))}};
}

frame_fields encode_heartbeat(const heartbeat& sent, log_position leader_position) {
  return {leader_position, encode_stamp(sent.stamp), encode_stamp(sent.echo),
          static_cast<std::uint64_t>(sent.read_lease.count()),
          (sent.serving ? serving_bit : 0) | (sent.starts_election ? starts_election_bit : 0)};
}

heartbeat decode_heartbeat(const frame_fields& fields) {
  return {decode_stamp(fields[1]), decode_stamp(fields[2]), std::chrono::microseconds{fields[3]},
          (fields[4] & serving_bit) != 0, (fields[4] & starts_election_bit) != 0};
}

std::string encode(const follow_request& request) {
  std::vector<std::string> args{"REPL.FOLLOW", request.address.host};
  for (const std::uint64_t number : std::initializer_list<std::uint64_t>{
           request.address.port, request.format, request.databases, request.origin, request.term,
           request.position, request.guarded})
    args.push_back(std::to_string(number));
  if (const auto& member = request.member)
    args.insert(args.end(), {member->self, member->leader, std::to_string(member->epoch)});
  if (request.member && request.state_version != 0)
    args.insert(args.end(),
                {std::to_string(request.term_epoch), std::to_string(request.state_version)});
  return encode_command(args);
}

std::expected<follow_request, error> parse_follow_request(arguments rest) {
  option_reader in{rest};
  follow_request request;
  request.address.host = in.take_argument();
  request.address.port = static_cast<std::uint16_t>(TRY(read_unsigned(in)));
  for (std::uint64_t* number :
       {&request.format, &request.databases, &request.origin, &request.term, &request.position})
    *number = TRY(read_unsigned(in));
  request.guarded = TRY(read_unsigned(in)) != 0;
  if (in.rest().size() >= 3) {
    request.member = {std::string{in.take_argument()}, std::string{in.take_argument()}};
    request.member->epoch = TRY(read_unsigned(in));
  }
  if (request.member && in.rest().size() == 2) {
    request.term_epoch = TRY(read_unsigned(in));
    request.state_version = TRY(read_unsigned(in));
  }
  if (!in.is_done() || (!request.address.host.empty() && !is_host_name(request.address.host)) ||
      (request.member && !is_host_name(request.member->self)))
    return error{"syntax error"};
  return request;
}

std::string encode(const replica_progress& progress) {
  return encode_command(std::to_array<std::string>(
      {"REPL.ACK", std::to_string(progress.applied), std::to_string(progress.synced),
       std::to_string(encode_stamp(progress.stamp)), std::to_string(encode_stamp(progress.echo)),
       progress.needs_events ? "1" : "0"}));
}

std::expected<replica_progress, error> parse_progress(arguments rest) {
  option_reader in{rest};
  replica_progress progress;
  progress.applied = TRY(read_unsigned(in));
  progress.synced = TRY(read_unsigned(in));
  progress.stamp = decode_stamp(TRY(read_unsigned(in)));
  progress.echo = decode_stamp(TRY(read_unsigned(in)));
  progress.needs_events = TRY(read_unsigned(in)) != 0;
  return progress;
}

std::string encode(const node_report& report) {
  return fmt::format("{} {} {} {} {:d} {:d} {:d} {} {} {} {:d} {:d}", report.id,
                     report.promised_epoch, report.epoch, report.position, report.has_data,
                     report.is_eligible, report.has_leader_contact, report.origin,
                     report.state_version, report.priority, report.is_log_verified,
                     report.has_space);
}

std::optional<node_report> parse_report(std::string_view line) {
  node_report report;
  std::istringstream in{std::string{line}};
  in >> report.id >> report.promised_epoch >> report.epoch >> report.position >> report.has_data >>
      report.is_eligible >> report.has_leader_contact;
  if (!in.eof()) // During a rolling upgrade, some nodes send only the fields above.
    in >> report.origin >> report.state_version >> report.priority >> report.is_log_verified >>
        report.has_space;
  return in ? std::optional{report} : std::nullopt;
}

} // namespace troupe
