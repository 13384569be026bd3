#include "broker/net/tls_transport.hpp"

#include "store/base/bytes.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <sys/socket.h>

namespace troupe {

namespace {

constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;

int send_without_signal(BIO* socket, const char* bytes, int size) {
  const auto descriptor = static_cast<int>(BIO_get_fd(socket, nullptr));
  const auto sent = static_cast<int>(::send(descriptor, bytes, size, MSG_NOSIGNAL));
  BIO_clear_retry_flags(socket);
  if (BIO_sock_should_retry(sent) != 0)
    BIO_set_retry_write(socket);
  return sent;
}

/// OpenSSL's socket BIO, except that writing to a closed socket raises no SIGPIPE.
const BIO_METHOD* get_socket_bio_method() {
  static const BIO_METHOD* const method = [] {
    const BIO_METHOD* plain = BIO_s_socket();
    BIO_METHOD* custom = BIO_meth_new(BIO_TYPE_SOCKET, "socket without SIGPIPE");
    BIO_meth_set_create(custom, BIO_meth_get_create(plain));
    BIO_meth_set_destroy(custom, BIO_meth_get_destroy(plain));
    BIO_meth_set_ctrl(custom, BIO_meth_get_ctrl(plain));
    BIO_meth_set_read(custom, BIO_meth_get_read(plain));
    BIO_meth_set_write(custom, send_without_signal);
    return custom;
  }();
  return method;
}

} // namespace

tls_transport::tls_transport(const tls_context& context, int descriptor, std::string peer_address)
    : session_(SSL_new(context.get()), SSL_free), peer_address_(std::move(peer_address)) {
  SSL* session = session_.get();
  BIO* socket = session != nullptr ? BIO_new(get_socket_bio_method()) : nullptr;
  if (socket == nullptr)
    throw std::bad_alloc{};
  BIO_set_fd(socket, descriptor, BIO_NOCLOSE);
  SSL_set_bio(session, socket, socket);
  SSL_set_mode(session, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  // Requests are length-prefixed, so a truncated one is never parsed as complete.
  SSL_set_options(session, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_set_read_ahead(session, 1);
  SSL_set_accept_state(session);
}

void tls_transport::set_client_mode(const std::string& host,
                                    std::span<const std::string> expected_names) {
  SSL* session = session_.get();
  SSL_set_connect_state(session);
  SSL_set_tlsext_host_name(session, host.c_str());
  for (const std::string& name : expected_names.empty() ? std::span{&host, 1} : expected_names)
    if (SSL_add1_host(session, name.c_str()) != 1)
      last_error_ = "TLS failed: " + take_tls_error();
}

ssize_t tls_transport::receive(std::span<char> buffer) {
  SSL* session = session_.get();
  std::size_t total = 0;
  int result = 0;
  do {
    std::size_t count = 0;
    ERR_clear_error();
    result = SSL_read_ex(session, buffer.data() + total, buffer.size() - total, &count);
    total += count;
    has_buffered_input_ = result == 1 && SSL_has_pending(session) == 1;
  } while (has_buffered_input_ && total < buffer.size());
  if (!is_established() && SSL_is_init_finished(session) == 1)
    established_.store(true, std::memory_order_relaxed);
  receive_needs_writable_ = result != 1 && SSL_get_error(session, result) == SSL_ERROR_WANT_WRITE;
  if (result == 1)
    return static_cast<ssize_t>(total);
  const ssize_t status = translate_error(result);
  if (total == 0)
    return status;
  has_buffered_input_ = status == 0 || has_failed(); // The next call reports EOF or the error.
  return static_cast<ssize_t>(total);
}

ssize_t tls_transport::send(std::span<const std::string_view> pieces) {
  std::array<char, record_bytes> joined;
  std::string_view record = pieces.front().substr(0, record_bytes);
  if (pieces.size() > 1 && record.size() < record_bytes) {
    char* end = joined.data();
    for (const std::string_view piece : pieces)
      end = put(end, piece.substr(0, joined.data() + joined.size() - end));
    record = {joined.data(), end};
  }
  ERR_clear_error();
  const int sent = SSL_write(session_.get(), record.data(), static_cast<int>(record.size()));
  if (sent > 0)
    return sent;
  if (translate_error(sent) == 0)
    errno = EPIPE;
  return -1;
}

bool tls_transport::send_needs_readable() const {
  return SSL_want_read(session_.get());
}

void tls_transport::send_close_notify() {
  if (is_established() && !has_failed())
    SSL_shutdown(session_.get());
  ERR_clear_error();
}

ssize_t tls_transport::translate_error(int result) {
  const int saved_errno = errno;
  const int kind = has_failed() ? SSL_ERROR_NONE : SSL_get_error(session_.get(), result);
  if (kind == SSL_ERROR_ZERO_RETURN)
    return 0;
  if (kind == SSL_ERROR_SSL) {
    std::string reason = take_tls_error();
    if (const long verified = SSL_get_verify_result(session_.get()); verified != X509_V_OK)
      reason += fmt::format(" ({})", X509_verify_cert_error_string(verified));
    spdlog::debug("TLS with {} failed: {}", peer_address_, reason);
    last_error_ = "TLS failed: " + reason;
  } else if (!has_failed() && kind != SSL_ERROR_WANT_READ && kind != SSL_ERROR_WANT_WRITE) {
    last_error_ = std::generic_category().message(saved_errno);
  }
  errno = has_failed() ? EPROTO : EAGAIN;
  return -1;
}

} // namespace troupe
