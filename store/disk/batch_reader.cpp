#include "store/disk/batch_reader.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::uint64_t read_ahead_bytes = std::uint64_t{1} << 20;

} // namespace

std::expected<batch_reader, error> batch_reader::open(disk& directory, const std::string& name,
                                                      file_kind kind) {
  batch_reader reader;
  reader.name = name;
  reader.contents = TRY(directory.open(name));
  reader.file_bytes = TRY(reader.contents->size());
  file_header header;
  if (reader.file_bytes < sizeof(header))
    return reader;
  TRY(reader.contents->read(0, {reinterpret_cast<char*>(&header), sizeof(header)}));
  if (is_intact(header) && header.version > format_version)
    return make_error(
        "{} is in format {}, written by a newer Troupe; this one reads up to format {}. "
        "Upgrade troupe-server.",
        directory.get_path(name), header.version, format_version);
  if (is_intact(header) && header.kind == kind)
    reader.header = header;
  return reader;
}

std::expected<std::string_view, error> batch_reader::read(std::uint64_t offset,
                                                          std::uint64_t size) {
  if (offset >= file_bytes)
    return std::string_view{};
  size = std::min(size, file_bytes - offset);
  if (offset < block_offset_ || offset + size > block_offset_ + block_size_) {
    const std::uint64_t read_bytes =
        std::min(std::max(size, read_ahead_bytes), file_bytes - offset);
    if (!block_ || !block_.unique() || block_.capacity() < read_bytes ||
        block_.capacity() > 2 * read_bytes)
      block_ = shared_bytes{read_bytes};
    block_size_ = 0;
    TRY(contents->read(offset, {block_.data(), read_bytes}));
    block_offset_ = offset;
    block_size_ = read_bytes;
  }
  return std::string_view{block_.data() + (offset - block_offset_), size};
}

std::expected<std::optional<batch_reader::batch>, error>
batch_reader::read_batch_at(std::uint64_t offset) {
  const std::string_view bytes = TRY(read(offset, sizeof(batch_header)));
  if (bytes.size() < sizeof(batch_header))
    return std::optional<batch>{};
  batch result{load<batch_header>(bytes.data())};
  if (!is_intact(result.header, header->salt, offset))
    return std::optional<batch>{};
  // Clamping prevents an overflow, and keeps an excessive length beyond the end of the file.
  result.end = offset + sizeof(batch_header) + std::min(result.header.payload_bytes, file_bytes);
  const std::string_view payload = TRY(read(offset + bytes.size(), result.header.payload_bytes));
  if (result.end <= file_bytes && is_intact(result.header, payload))
    result.payload = payload;
  return std::optional{result};
}

std::expected<std::optional<batch_reader::batch>, error>
batch_reader::read_next_batch(std::uint64_t offset, log_position first) {
  for (const std::uint64_t candidate_offset : {offset, align_to_block(offset)})
    if (auto result = TRY(read_batch_at(candidate_offset));
        result && result->payload && result->header.first == first)
      return result;
  return std::optional<batch>{};
}

std::expected<std::uint64_t, error> batch_reader::find_end_of_data(std::uint64_t offset) {
  static constexpr std::array<char, block_bytes> zeros{};
  std::uint64_t end = offset;
  for (; offset < file_bytes; offset += block_bytes) {
    const std::string_view bytes = TRY(read(offset, block_bytes));
    if (bytes != std::string_view{zeros.data(), bytes.size()})
      end = offset + bytes.find_last_not_of('\0') + 1;
  }
  return end;
}

} // namespace troupe
