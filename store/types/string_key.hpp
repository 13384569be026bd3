#pragma once

#include "store/command/reply_sink.hpp"
#include "store/keys/key.hpp"
#include "store/types/heap_string.hpp"

#include <absl/functional/function_ref.h>

namespace troupe {

class sparse_string;

/// The largest value, and so the largest argument.
constexpr std::size_t max_string_bytes = std::size_t{512} << 20;

/// A view of a string's bytes. For a sparse string, `expansion` owns them.
struct string_bytes {
  operator std::string_view() const { return view; }
  std::size_t size() const { return view.size(); }

  std::string_view view;
  shared_bytes expansion;
};

/// A key that holds a string. An absent key reads as empty.
///
/// A short string is packed into its entry, and a longer one is a `large_string`. Only bit writes
/// create a `sparse_string`; any write that makes one too dense converts it back.
class string_key : public key {
public:
  static constexpr value_type kind = value_type::string;

  explicit string_key(const key& opened) : key(opened) {}

  bool is_sparse() const { return on_heap() && heap<heap_string>().sparse; }
  std::size_t size() const { return is_sparse() ? sparse_size() : dense().size(); }
  /// The memory that the value takes outside its entry.
  std::size_t memory_bytes() const;

  /// Takes `size()` bytes of memory if the string is sparse.
  string_bytes value() const { return read(0, max_string_bytes); }
  /// Returns up to `count` bytes from `offset`.
  string_bytes read(std::size_t offset, std::size_t count) const {
    if (is_sparse()) [[unlikely]]
      return expand_sparse(offset, count);
    const std::string_view all = dense();
    return {all.substr(std::min(offset, all.size()), count)};
  }

  /// Replies with the value, or with null if there is none.
  void reply_to(reply_sink& reply) const {
    if (!exists())
      reply.write_null();
    else if (on_heap()) [[unlikely]]
      reply_large(reply);
    else
      reply.write_bulk(packed());
  }

  /// Returns the zero padding that `write_at` would allocate.
  std::size_t get_write_padding(std::size_t offset, std::string_view bytes) const;

  /// Replaces a value of any type.
  void assign(std::string_view value, std::optional<due_time> expiry);
  /// Overwrites from `offset` on, padding with zeros up to there.
  void write_at(std::size_t offset, std::string_view bytes);
  /// Replaces `removed` bytes at `offset`, which must exist, with `bytes`.
  void splice(std::size_t offset, std::size_t removed, std::string_view bytes);

protected:
  static constexpr std::size_t max_packed_bytes = 4000;

  /// Calls `begin_change` with the effect of the mutator.
  using begin_write_callback = absl::FunctionRef<void()>;

  /// The value, unless it is sparse.
  std::string_view dense() const { return on_heap() ? heap<large_string>().bytes : packed(); }
  sparse_string& sparse() const;

  /// Whether the value is sparse and should stay so once it has `size` bytes and `memory` more.
  bool should_stay_sparse(std::size_t size, std::size_t memory) const;
  /// Returns the zero padding that a dense write at `offset` would allocate.
  std::size_t get_dense_padding(std::size_t offset) const;
  /// Begins a change, after which the value is not sparse and has `count` bytes at `offset`, and
  /// returns their address. Those that are new are left for the caller to fill.
  char* begin_dense_write(std::size_t offset, std::size_t count, begin_write_callback begin_write);
  /// Begins a change, after which the value is sparse and has at least `size` bytes.
  sparse_string& begin_sparse_write(std::size_t size, begin_write_callback begin_write);

private:
  std::size_t sparse_size() const;
  string_bytes expand_sparse(std::size_t offset, std::size_t count) const;
  void reply_large(reply_sink& reply) const;
  bool should_write_sparse(std::size_t offset, std::string_view bytes) const;
};

} // namespace troupe
