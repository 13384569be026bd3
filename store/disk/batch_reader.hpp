#pragma once

#include "store/disk/format.hpp"

#include <optional>

namespace troupe {

/// Reads and validates the batches of one segment or snapshot.
class batch_reader {
public:
  struct batch {
    batch_header header;
    /// Points into `block()` and is valid until the next read. Unset if corrupt or truncated.
    std::optional<std::string_view> payload;
    std::uint64_t end;
  };

  /// Fails if the file cannot be read or has a newer format. A corrupt header leaves `header`
  /// unset.
  static std::expected<batch_reader, error> open(disk& directory, const std::string& name,
                                                 file_kind kind);

  /// The batch at `offset`, if a valid batch header is there.
  std::expected<std::optional<batch>, error> read_batch_at(std::uint64_t offset);
  /// The complete batch that starts with record `first`, at `offset` or at the next block.
  std::expected<std::optional<batch>, error> read_next_batch(std::uint64_t offset,
                                                             log_position first);
  /// The offset after the last non-zero byte from `offset` on, or `offset` if there is none.
  std::expected<std::uint64_t, error> find_end_of_data(std::uint64_t offset);
  /// Up to `size` bytes, fewer at the end of the file.
  std::expected<std::string_view, error> read(std::uint64_t offset, std::uint64_t size);

  const shared_bytes& block() const { return block_; }

  std::string name;
  std::shared_ptr<file> contents;
  std::uint64_t file_bytes = 0;
  std::optional<file_header> header;

private:
  shared_bytes block_;
  std::uint64_t block_offset_ = 0;
  std::uint64_t block_size_ = 0;
};

} // namespace troupe
