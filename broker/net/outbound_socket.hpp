#pragma once

#include "actors/runtime/event_loop.hpp"
#include "broker/config/node_address.hpp"
#include "broker/net/tls_context.hpp"
#include "broker/protocol/input_buffer.hpp"

#include <functional>

namespace troupe {

struct outbound_tls {
  /// Null for no TLS.
  tls_context context;
  /// The peer's certificate must have one of these names, or the host name if this is empty.
  std::vector<std::string> expected_names;
};

/// An outgoing connection on the keyspace loop. Its callbacks run behind the loop's reentrancy
/// guard, never inside one of its methods and never after its destruction. They may destroy it.
class outbound_socket {
public:
  outbound_socket(event_loop& loop, const node_address& peer, const outbound_tls& tls,
                  std::function<void()> on_input, std::function<void(const error&)> on_error);
  outbound_socket(const outbound_socket&) = delete;
  outbound_socket& operator=(const outbound_socket&) = delete;
  ~outbound_socket();

  /// Buffers `bytes` until the connection is established and writable.
  void send(std::string_view bytes);
  input_buffer& input();
  /// While paused, the socket is not read.
  void set_paused(bool paused);

private:
  class stream;
  std::shared_ptr<stream> stream_;
};

} // namespace troupe
