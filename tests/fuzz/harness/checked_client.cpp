#include "fuzz/harness/checked_client.hpp"

#include "fuzz/harness/input_reader.hpp"
#include "fuzz/harness/reply_frames.hpp"
#include "store/base/numbers.hpp"
#include "support/test_client.hpp"

#include <msgpack/pack.hpp>
#include <msgpack/sbuffer.hpp>

namespace troupe::fuzz {

checked_client::checked_client(stepped_server& server, bool is_native)
    : services_(server.get_services()), is_native_(is_native) {
  const std::uint64_t accepted = services_.clients.counts.accepted;
  services_.clients.accept({socket.open(), false, "127.0.0.1:1", "127.0.0.1:2"},
                           services_.io_threads.front());
  id_ = services_.clients.counts.accepted != accepted ? services_.clients.all().rbegin()->first : 0;
  socket.received.clear(); // Discards the error of a rejected connection.
}

void checked_client::send(const std::vector<std::string>& args) {
  const std::uint32_t id = is_native_ ? ++last_request_id_ : 0;
  const std::vector<std::string_view> views{std::from_range, args};
  expect_reply(services_.keyspace.commands().identify_command(views), id);
  socket.send(is_native_ ? encode_native_request(id, args) : test_command{args}.encode());
}

void checked_client::expect_reply(const command_entry* spec, std::uint32_t id) {
  pending_ids_.insert(id);
  if (spec != nullptr && !is_native_ &&
      (spec->name.ends_with("SUBSCRIBE") || spec->name == "MONITOR" || spec->is(flag::resp_only)) &&
      spec->name != "MULTI")
    counts_replies_ = false;
}

void checked_client::read_replies() {
  const std::string bytes = std::exchange(socket.received, {});
  for (const reply_frame& frame : (is_native_ ? read_native_frames : read_resp_frames)(bytes)) {
    if (frame.is_push)
      continue;
    success_count += frame.is_error ? 0 : 1;
    verify(pending_ids_.extract(frame.id) || !counts_replies_, "a reply has a request", bytes);
  }
  if (const client* server_client = services_.clients.find(id_);
      server_client != nullptr && counts_replies_)
    verify(pending_ids_.empty() || server_client->is_waiting(), "every request gets a reply",
           bytes);
}

bool checked_client::is_blocked_or_closed() const {
  const client* server_client = services_.clients.find(id_);
  return server_client == nullptr || server_client->is_blocked() ||
         server_client->is_waiting_on_server();
}

std::string encode_native_request(std::uint32_t id, const std::vector<std::string>& args) {
  msgpack::sbuffer buffer{64};
  msgpack::packer out{buffer};
  out.pack_array(4).pack_uint8(0).pack_uint32(id);
  out.pack_str(args[0].size()).pack_str_body(args[0].data(), args[0].size());
  out.pack_array(args.size() - 1);
  for (const std::string& arg : std::span{args}.subspan(1)) {
    if (const auto number = to_integer(arg))
      out.pack_int64(*number);
    else
      out.pack_bin(arg.size()).pack_bin_body(arg.data(), arg.size());
  }
  return {buffer.data(), buffer.size()};
}

} // namespace troupe::fuzz
