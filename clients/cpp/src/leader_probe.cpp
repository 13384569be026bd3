#include "leader_probe.hpp"

namespace troupe::sdk::detail {
namespace {

constexpr std::chrono::milliseconds probe_timeout{1900};
constexpr std::uint32_t hello_request_id = 1;

} // namespace

void leader_probe::start(const node_address& peer_node) {
  reader_.emplace();
  timer_.start(clock::now() + probe_timeout);
  transport_.open(peer_node);
}

void leader_probe::cancel() {
  transport_.close();
  reader_.reset();
}

void leader_probe::on_open() {
  std::string output;
  for (const command& request : session_.get_restore_commands())
    append_request(output, 0, request);
  append_request(output, hello_request_id, {"HELLO"});
  transport_.write(output);
}

void leader_probe::on_bytes(std::string_view bytes) {
  std::optional<hello_reply> hello;
  try {
    reader_->feed(bytes);
    while (const auto frame = reader_->read_frame())
      if ((*frame)[1].integer() == hello_request_id)
        hello.emplace((*frame)[3]);
  } catch (const std::exception&) {
    return cancel();
  }
  if (hello) {
    cancel();
    on_reply_(*hello);
  }
}

} // namespace troupe::sdk::detail
