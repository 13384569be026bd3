#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace troupe::fuzz {

/// An in-memory peer of one server connection. The linker redirects the server's socket calls here,
/// and an eventfd signals readability to its event loop.
class memory_socket {
public:
  memory_socket();
  memory_socket(const memory_socket&) = delete;
  memory_socket& operator=(const memory_socket&) = delete;
  ~memory_socket();

  /// Returns a descriptor for the server's end, which the server closes.
  int open();

  void send(std::string_view bytes);
  void close_output();

  /// Implements the server's `recv`.
  std::ptrdiff_t read_into(std::span<char> buffer);

  std::string received;
  std::size_t max_bytes_per_read = SIZE_MAX;

  /// The peer of the server's next outgoing connection. If null, `socket` fails with EACCES.
  static inline memory_socket* next_outgoing = nullptr;

private:
  int event_descriptor_;
  std::string unread_;
  bool is_output_closed_ = false;
};

} // namespace troupe::fuzz
