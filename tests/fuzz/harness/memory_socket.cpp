#include "fuzz/harness/memory_socket.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

namespace troupe::fuzz {

int make_socket(int, int, int) asm("__wrap_socket");
int connect_socket(int, const sockaddr*, socklen_t) asm("__wrap_connect");
ssize_t receive_bytes(int, char*, std::size_t, int) asm("__wrap_recv");
ssize_t send_bytes(int, const char*, std::size_t, int) asm("__wrap_send");
ssize_t send_message(int, const msghdr*, int) asm("__wrap_sendmsg");

namespace {

/// Small, so that long replies take several writes.
constexpr std::size_t max_bytes_per_write = 3000;

std::map<int, memory_socket*> sockets_by_descriptor;

int fail_with(int error_number) {
  errno = error_number;
  return -1;
}

} // namespace

memory_socket::memory_socket() : event_descriptor_(::eventfd(0, EFD_NONBLOCK)) {}

memory_socket::~memory_socket() {
  std::erase_if(sockets_by_descriptor, [this](const auto& item) { return item.second == this; });
  if (next_outgoing == this)
    next_outgoing = nullptr;
  ::close(event_descriptor_);
}

int memory_socket::open() {
  return sockets_by_descriptor.insert_or_assign(::dup(event_descriptor_), this).first->first;
}

void memory_socket::send(std::string_view bytes) {
  unread_ += bytes;
  ::eventfd_write(event_descriptor_, 1);
}

void memory_socket::close_output() {
  is_output_closed_ = true;
  send("");
}

std::ptrdiff_t memory_socket::read_into(std::span<char> buffer) {
  const std::size_t count =
      unread_.copy(buffer.data(), std::min(buffer.size(), max_bytes_per_read));
  unread_.erase(0, count);
  if (eventfd_t ignored = 0; unread_.empty() && !is_output_closed_)
    ::eventfd_read(event_descriptor_, &ignored);
  return count > 0 || is_output_closed_ ? static_cast<std::ptrdiff_t>(count) : fail_with(EAGAIN);
}

int make_socket(int /*family*/, int /*type*/, int /*protocol*/) {
  memory_socket* peer = std::exchange(memory_socket::next_outgoing, nullptr);
  return peer != nullptr ? peer->open() : fail_with(EACCES);
}

int connect_socket(int descriptor, const sockaddr* /*address*/, socklen_t /*size*/) {
  return sockets_by_descriptor.contains(descriptor) ? 0 : fail_with(ENOTSOCK);
}

ssize_t receive_bytes(int descriptor, char* buffer, std::size_t size, int /*flags*/) {
  const auto found = sockets_by_descriptor.find(descriptor);
  return found != sockets_by_descriptor.end() ? found->second->read_into({buffer, size})
                                              : fail_with(ECONNRESET);
}

ssize_t send_bytes(int descriptor, const char* bytes, std::size_t size, int /*flags*/) {
  const auto found = sockets_by_descriptor.find(descriptor);
  if (found == sockets_by_descriptor.end())
    return fail_with(EPIPE);
  size = std::min(size, max_bytes_per_write);
  found->second->received.append(bytes, size);
  return static_cast<ssize_t>(size);
}

ssize_t send_message(int descriptor, const msghdr* message, int flags) {
  std::string prefix;
  for (const iovec& piece : std::span{message->msg_iov, message->msg_iovlen})
    prefix.append(static_cast<const char*>(piece.iov_base),
                  std::min(piece.iov_len, max_bytes_per_write - prefix.size()));
  return send_bytes(descriptor, prefix.data(), prefix.size(), flags);
}

} // namespace troupe::fuzz
