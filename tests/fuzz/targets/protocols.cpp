// An input is one byte that sets the chunk size, followed by a client's byte stream. The stream
// must parse the same for any chunk size, and the server must reply once to each request.

#include "broker/commands/families.hpp"
#include "fuzz/harness/checked_client.hpp"
#include "fuzz/harness/sample_keys.hpp"
#include "fuzz/target.hpp"

#include <ranges>

namespace troupe::fuzz {

namespace {

struct parsed_stream {
  struct request {
    bool operator==(const request&) const = default;

    const command_entry* spec;
    std::vector<std::string> args;
    std::uint32_t id;
    request_batch::role kind;
  };

  std::vector<request> requests;
  bool is_malformed = false;
  bool is_allowed = true;
};

parsed_stream parse_stream(std::string_view bytes, std::size_t chunk_bytes, bool authenticated) {
  parsed_stream parsed;
  request_reader reader{get_all_commands()};
  input_buffer input;
  request_batch batch;
  for (bool needs_input = true; !batch.protocol_error && !(needs_input && bytes.empty());) {
    if (needs_input) {
      const std::span<char> buffer = input.prepare(reader.awaited());
      const std::size_t count = bytes.copy(buffer.data(), std::min(buffer.size(), chunk_bytes));
      input.commit(count);
      bytes.remove_prefix(count);
    }
    needs_input = reader.fill(batch, input, {authenticated, SIZE_MAX});
    for (const request_batch::request& request : batch.requests) {
      const arguments args = batch.get_args(request);
      parsed.requests.push_back({request.spec, std::ranges::to<std::vector<std::string>>(args),
                                 request.id, request.kind});
      parsed.is_allowed &= stepped_server::is_allowed(args);
    }
    reader.clear(batch);
    input.trim();
  }
  parsed.is_malformed = batch.protocol_error.has_value();
  return parsed;
}

bool serve_stream(std::string_view bytes, const parsed_stream& parsed, bool is_native) {
  stepped_server server;
  checked_client sender{server, is_native};
  for (const parsed_stream::request& request : parsed.requests)
    if (request.kind != request_batch::role::queued)
      sender.expect_reply(request.spec, request.id);
  if (parsed.is_malformed && !is_native)
    sender.expect_reply(nullptr, 0);
  sender.socket.max_bytes_per_read = bytes.size() / 3 + 1;
  sender.socket.send(bytes);
  for (int round = 0; round < 2 && !server.is_stopped(); ++round) {
    if (server.run_until_idle(); !server.is_stopped())
      sender.read_replies();
    sender.socket.close_output();
  }
  return sender.success_count > 0;
}

template <bool Native>
bool run_protocol(std::string_view fuzz_input) {
  input_reader input{fuzz_input};
  const std::size_t chunk_bytes = 1 + input.read_below(32);
  const std::string_view bytes = input.read_remaining();
  if (bytes.empty() || native_parser::begins_request(bytes[0]) != Native)
    return false;
  parsed_stream parsed;
  for (const bool authenticated : {false, true}) {
    parsed = parse_stream(bytes, SIZE_MAX, authenticated);
    const parsed_stream chunked = parse_stream(bytes, chunk_bytes, authenticated);
    verify(parsed.requests == chunked.requests && parsed.is_malformed == chunked.is_malformed,
           "a stream parses the same for any chunk size");
  }
  return !parsed.requests.empty() && parsed.is_allowed && serve_stream(bytes, parsed, Native);
}

constexpr std::string_view seed_scripts[] = {
    "PING; ECHO a; SET K 1; INCRBYFLOAT K 1.5; GET K; NOTHING; GET",
    "HELLO 3; HSET K a 1; HGETALL K; CLIENT INFO; RESET; QUIT",
    "WATCH K; MULTI; RPUSH K a; LPOP K 2; EXEC; DISCARD",
    "PING; BLPOP K 0; JOB.TAKE BLOCK 0 QUEUES q; CANCEL 1; JOB.ADD q x; WAIT 1 0; CANCEL 5",
    "SUBSCRIBE a b; PSUBSCRIBE *; PUBLISH a x; PING; UNSUBSCRIBE",
    "HELLO 3; CLIENT TRACKING ON; GET K; SET K 1; MONITOR; CLIENT REPLY SKIP; EVAL return{1} 0",
};

input_list make_resp_seeds() {
  input_list seeds{
      "\x02SET k \"a\\x41\\n\" \r\n\r\nECHO 'it\\'s'\nPING\r\n*0\r\n*-1\r\nPOST /\r\n"};
  for (const std::string_view script : seed_scripts) {
    seeds.emplace_back("\x05");
    for (const test_command& command : parse_commands(script, "key"))
      seeds.back() += command.encode();
  }
  return seeds;
}

input_list make_native_seeds() {
  using namespace std::string_literals;
  input_list seeds{
      "\x01\x94\0\x01\xa4"s + "EXEC\x92\x93\xa3SET\xa1k\xca\x3f\xc0\0\0\x92\xa3GET\xa1k"s,
      "\x02\x94\0\x01\xa4PING\x90\x94\0\x02\xa3SET\x94\xc0\xc3\x81\x01\x02\xd4\x01\x02"s};
  for (const std::string_view script : seed_scripts) {
    seeds.emplace_back("\x05");
    for (std::uint32_t id = 0; const test_command& command : parse_commands(script, "key"))
      seeds.back() += encode_native_request(id++, command.args);
  }
  return seeds;
}

} // namespace

const target resp_target{"resp", run_protocol<false>, make_resp_seeds};
const target native_target{"native", run_protocol<true>, make_native_seeds};

} // namespace troupe::fuzz
