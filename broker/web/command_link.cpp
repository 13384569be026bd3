#include "broker/web/command_link.hpp"

#include "broker/protocol/resp_request.hpp"
#include "broker/web/reply_reader.hpp"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <fmt/format.h>

namespace troupe {

namespace {

namespace asio = boost::asio;

using boost::system::error_code;

http_status to_http_status(std::string_view error_text) {
  const std::string_view code = error_text.substr(0, error_text.find(' '));
  if (code == "NOAUTH" || code == "WRONGPASS")
    return http_status::unauthorized;
  if (code == "NOPERM" || code == "DENIED")
    return http_status::forbidden;
  return code == "ERR" && !error_text.contains("max number of clients") ? http_status::bad_request
                                                                        : http_status::unavailable;
}

std::string_view get_map_field(const reply_value& map, std::string_view name) {
  for (std::size_t index = 0; index + 1 < map.elements.size(); index += 2)
    if (map.elements[index].text == name)
      return map.elements[index + 1].text;
  return {};
}

class socket_link final : public command_link, public std::enable_shared_from_this<socket_link> {
public:
  socket_link(const settings& config, int descriptor)
      : socket_(config.loop.io(), {}, descriptor), auth_challenge_(config.auth_challenge) {}

  void send_commands(const std::vector<command_words>& commands, reply_callback callback) override {
    if (!socket_.is_open())
      return;
    const auto output = std::make_shared<std::string>();
    for (const command_words& args : commands)
      *output += encode_command(args);
    // The read reports a failed write.
    if (!commands.empty())
      asio::async_write(socket_, asio::buffer(*output),
                        [output](const error_code&, std::size_t) {});
    reader_.reset_size();
    receive(std::max<std::size_t>(commands.size(), 1), std::move(callback));
  }

  bool respond_if_error(const reply_value& reply) override {
    if (!is_error(reply))
      return false;
    http_response response{to_http_status(reply.text), reply.text + '\n'};
    if (reply.text.starts_with("NOAUTH")) // The server's text refers to HELLO.
      response.body = "authentication is required: send a user name and password\n";
    if (response.status == http_status::unauthorized)
      response.headers.emplace_back("WWW-Authenticate", auth_challenge_);
    exchange->respond(std::move(response));
    return true;
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

private:
  void receive(std::size_t count, reply_callback callback) {
    socket_.async_read_some(
        asio::buffer(read_buffer_),
        [this, self = shared_from_this(), count, callback = std::move(callback)](
            const error_code& error_status, std::size_t bytes_read) mutable {
          if (!socket_.is_open())
            return;
          if (error_status) {
            if (replies_.empty() || !respond_if_error(replies_.front()))
              exchange->respond_error(http_status::unavailable, "the server closed the connection");
            return;
          }
          reader_.read({read_buffer_.data(), bytes_read}, replies_);
          if (reader_.get_size_bytes() > max_reply_bytes)
            return exchange->respond_error(
                http_status::bad_request,
                fmt::format("the reply is over {} MB, which is too large to show",
                            max_reply_bytes >> 20));
          // Twice the size, for the slack of buffers that grow by doubling.
          exchange->set_pending_bytes(2 * reader_.get_size_bytes());
          if (socket_.is_open())
            replies_.size() < count ? receive(count, std::move(callback))
                                    : callback(std::exchange(replies_, {}));
        });
  }

  asio::local::stream_protocol::socket socket_;
  std::string_view auth_challenge_;
  std::array<char, 32768> read_buffer_;
  reply_reader reader_;
  reply_list replies_;
};

} // namespace

void command_link::open(const settings& config, const exchange_ptr& exchange,
                        const std::optional<credentials>& user, std::string_view db,
                        std::move_only_function<void(const pointer&)> callback) {
  std::array<int, 2> descriptors{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, descriptors.data()) != 0)
    return exchange->respond_error(http_status::unavailable, std::system_category().message(errno));
  const auto link = std::make_shared<socket_link>(config, descriptors[0]);
  link->exchange = exchange;
  link->user = user;
  exchange->on_end = [link] { link->close(); };

  std::vector<command_words> handshake{{"HELLO", "3", "SETNAME", "http"}};
  if (user)
    handshake[0].insert(handshake[0].end(), {"AUTH", user->user, user->password});
  if (db != "0")
    handshake.push_back({"SELECT", std::string{db}});
  const auto start = std::chrono::steady_clock::now();
  link->send_commands(
      handshake, [link, start, callback = std::move(callback)](const reply_list& replies) mutable {
        link->round_trip =
            std::chrono::ceil<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
        if (std::ranges::any_of(replies,
                                [&](const auto& reply) { return link->respond_if_error(reply); }))
          return;
        if (get_map_field(replies[0], "mode") != "cluster" ||
            get_map_field(replies[0], "role") != "replica")
          return callback(link);
        // Otherwise this replica would redirect reads to the leader.
        link->send_commands(
            {command_words{"READONLY"}},
            [link, callback = std::move(callback)](const reply_list&) mutable { callback(link); });
      });
  accepted_socket server_socket = exchange->peer;
  server_socket.descriptor = descriptors[1];
  config.accept_socket(std::move(server_socket));
}

} // namespace troupe
