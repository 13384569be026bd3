#pragma once

#include "event_loop.hpp"
#include "troupe/client_options.hpp"

namespace troupe::sdk::detail {

/// What the transports of a client share: the event loop, the socket path and the TLS settings.
class transport_context {
public:
  /// Throws `connection_error` if the TLS files cannot be loaded.
  transport_context(event_loop& loop, const client_options& options);
  ~transport_context();

  event_loop& get_loop() const { return loop_; }

private:
  friend class transport;
  struct tls_context;

  event_loop& loop_;
  const client_options& options_;
  /// Null without TLS.
  std::unique_ptr<tls_context> tls_;
};

/// One socket at a time: TCP, TLS or Unix. It must exist until its loop has stopped.
class transport {
public:
  class listener {
  public:
    virtual ~listener() = default;
    virtual void on_open() = 0;
    virtual void on_bytes(std::string_view bytes) = 0;
    /// The socket could not be opened, or has failed.
    virtual void on_closed(const std::string& reason, bool is_tls_failure) = 0;
  };

  transport(transport_context& context, listener& owner) : context_(context), listener_(owner) {}

  /// An address with no host means the Unix socket.
  void open(const node_address& address);
  /// The listener gets no further events from this socket.
  void close();
  /// Consumes `bytes`.
  void write(std::string& bytes);
  /// Returns how many of the bytes written to this socket the peer has received.
  std::int64_t get_acknowledged_bytes() const;

private:
  class stream;

  transport_context& context_;
  listener& listener_;
  std::shared_ptr<stream> stream_;
};

} // namespace troupe::sdk::detail
