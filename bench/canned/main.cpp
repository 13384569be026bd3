// The I/O baseline: a server that does only one read and one write per event. It counts requests by
// their leading '*', so arguments must not contain one. If a connection's first request is GET,
// every reply is a value; otherwise every reply is OK.

#include "bench/net/sockets.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace troupe {
namespace {

/// Repeats one pre-encoded reply.
class canned_reply {
public:
  explicit canned_reply(std::string reply) : reply_(std::move(reply)) {}

  std::string_view get_copies(std::size_t count) {
    const auto size = count * reply_.size();
    while (copies_.size() < size)
      copies_ += reply_;
    return {copies_.data(), size};
  }

private:
  std::string reply_;
  std::string copies_;
};

struct canned_client {
  file_descriptor socket;
  canned_reply* reply = nullptr;
};

std::size_t count_requests(std::string_view bytes) {
  std::size_t count = 0;
  for (auto offset = bytes.find('*'); offset != std::string_view::npos;
       offset = bytes.find('*', offset + 1))
    ++count;
  return count;
}

class canned_server {
public:
  canned_server(std::uint16_t port, std::size_t value_bytes)
      : listener_(listen_on(port)),
        value_(fmt::format("${}\r\n{}\r\n", value_bytes, std::string(value_bytes, 'x'))) {
    poller_.add(listener_, listener_tag);
  }

  [[noreturn]] void run() {
    for (;;) {
      for (const auto& event : poller_.wait()) {
        const std::uint64_t tag = event.data.u64;
        if (tag == listener_tag)
          accept_client();
        else if (!serve_client(clients_.at(tag)))
          clients_.erase(tag);
      }
    }
  }

private:
  static constexpr std::uint64_t listener_tag = 0;

  void accept_client() {
    auto socket = accept_from(listener_);
    poller_.add(socket, ++last_tag_);
    clients_.emplace(last_tag_, canned_client{std::move(socket)});
  }

  /// Returns false if the client has disconnected.
  bool serve_client(canned_client& client) {
    const std::string_view bytes(buffer_.data(), receive_some(client.socket, buffer_));
    if (client.reply == nullptr)
      client.reply = bytes.starts_with("*2\r\n$3\r\nGET\r\n") ? &value_ : &ok_;
    send_all(client.socket, client.reply->get_copies(count_requests(bytes)));
    return !bytes.empty();
  }

  file_descriptor listener_;
  poller poller_;
  canned_reply value_;
  canned_reply ok_{"+OK\r\n"};
  std::unordered_map<std::uint64_t, canned_client> clients_;
  std::uint64_t last_tag_ = listener_tag;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{64} << 10);
};

} // namespace
} // namespace troupe

int main(int argc, char** argv) try {
  CLI::App app("Sends fixed replies to GET and SET, to measure the kernel's I/O cost.");
  std::uint16_t port = 0;
  std::size_t value_bytes = 64;
  app.add_option("--port", port, "Loopback port to listen on")->required();
  app.add_option("--value-bytes", value_bytes, "Size of the value in a GET reply");
  CLI11_PARSE(app, argc, argv);
  troupe::canned_server(port, value_bytes).run();
} catch (const std::exception& error) {
  std::cerr << "troupe-canned: " << error.what() << '\n';
  return 1;
}
