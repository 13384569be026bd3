#pragma once

#include "broker/web/http.hpp"
#include "store/command/reply_value.hpp"

#include <chrono>
#include <functional>

namespace troupe {

using command_words = std::vector<std::string>;
using reply_list = std::vector<reply_value>;

struct credentials {
  std::string user;
  std::string password;
};

/// The internal connection through which one HTTP request runs commands. The server treats it as an
/// ordinary client, so authentication, ACLs, commit waits and limits all apply.
///
/// On failure, it responds to the request with the error and invokes no more callbacks. It closes
/// when the response has been sent.
class command_link {
public:
  /// The limit on the replies to one `send_commands`.
  static constexpr std::size_t max_reply_bytes = std::size_t{16} << 20;

  using reply_callback = std::move_only_function<void(reply_list)>;
  using pointer = std::shared_ptr<command_link>;

  struct settings {
    event_loop& loop;
    /// Passes the other end of the socket pair to the server.
    std::function<void(accepted_socket)> accept_socket;
    /// The value of WWW-Authenticate if authentication fails.
    std::string_view auth_challenge;
  };

  /// Connects, authenticates and selects `db`.
  static void open(const settings& config, const exchange_ptr& exchange,
                   const std::optional<credentials>& user, std::string_view db,
                   std::move_only_function<void(const pointer&)> callback);

  virtual ~command_link() = default;

  /// Passes one reply per command to `callback`, or the next pushes if `commands` is empty.
  virtual void send_commands(const std::vector<command_words>& commands,
                             reply_callback callback) = 0;
  /// If `reply` is an error, sends it as the HTTP response and returns true.
  virtual bool respond_if_error(const reply_value& reply) = 0;

  exchange_ptr exchange;
  std::optional<credentials> user;
  /// The round-trip time of the handshake.
  std::chrono::microseconds round_trip{};
};

inline bool is_error(const reply_value& reply) {
  return reply.form == reply_value::kind::error;
}

} // namespace troupe
