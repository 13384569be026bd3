#pragma once

#include "store/keys/key.hpp"
#include "store/rdb/format.hpp"

#include <functional>
#include <string>

namespace troupe::rdb {

/// Writes RDB's lengths and strings.
class output {
public:
  using sink = std::function<void(std::string_view)>;

  /// If `destination` is set, the buffer is flushed to it periodically; otherwise all bytes are
  /// buffered.
  explicit output(version reader, sink destination = nullptr)
      : reader(reader), sink_(std::move(destination)) {}

  void raw(std::string_view bytes) { put(extend(bytes.size()), bytes); }
  template <class Number>
  void little_endian(Number number) {
    raw({reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  void length(std::uint64_t number);
  void string(std::string_view text) {
    if (text.size() >= length_14)
      return write_long_string(text);
    char* to = extend(1 + text.size());
    *to = static_cast<char>(text.size());
    put(to + 1, text);
  }

  /// Appends the checksum, and returns the bytes that have not been flushed.
  std::string finish();

  const version reader;
  /// Set when a stream has an item whose size servers encode differently. See `listpack_writer`.
  bool has_ambiguous_item = false;

private:
  char* extend(std::size_t count) {
    if (size_ + count > bytes_.size()) [[unlikely]]
      grow_buffer(count);
    return bytes_.data() + std::exchange(size_, size_ + count);
  }
  std::string_view written() const { return {bytes_.data(), size_}; }
  [[gnu::noinline]] void grow_buffer(std::size_t count);
  [[gnu::noinline]] void write_long_string(std::string_view text);
  bool try_compressed(std::string_view text);

  sink sink_;
  std::string bytes_;
  std::size_t size_ = 0; // The part of `bytes_` that is written.
  std::uint64_t flushed_checksum_ = 0;
};

/// False also for a hash whose fields have all expired.
bool has_value(const key& source);
bool has_expiring_fields(const key& source);

/// `source` must exist and must not be a job queue. Before `redis_7_4`, the encoding cannot store
/// the expiry times of fields.
code choose_encoding(const key& source, version reader);
void write_value(output& out, const key& source, code encoding);

} // namespace troupe::rdb
