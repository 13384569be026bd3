#include "store/disk/format.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <charconv>

namespace troupe {

namespace {

constexpr std::string_view segment_prefix = "log-";

template <class Header>
std::string_view view_header_bytes(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof(header)};
}

template <class Header>
std::uint64_t compute_header_checksum(const Header& header, std::uint64_t seed) {
  return checksum(view_header_bytes(header).substr(0, sizeof(header) - sizeof(header.checksum)),
                  seed);
}

} // namespace

std::string segment_name(std::uint64_t sequence) {
  return fmt::format("{}{:010}", segment_prefix, sequence);
}

std::vector<std::uint64_t> find_segment_numbers(std::span<const std::string> names) {
  std::vector<std::uint64_t> sequences;
  for (const std::string& name : names) {
    std::uint64_t sequence = 0;
    if (name.starts_with(segment_prefix))
      std::from_chars(name.data() + segment_prefix.size(), name.data() + name.size(), sequence);
    if (name == segment_name(sequence))
      sequences.push_back(sequence);
  }
  std::ranges::sort(sequences);
  return sequences;
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::expected<void, error> write_header(file& to, file_header header) {
  header.checksum = compute_header_checksum(header, 0);
  return to.write(0, std::array{view_header_bytes(header)});
}

std::expected<void, error> write_batch(file& to, std::uint64_t salt, std::uint64_t offset,
                                       batch_header header, const output_buffer& payload) {
  std::vector<std::string_view> pieces = payload.get_chunks();
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  for (const std::string_view piece : pieces)
    XXH3_64bits_update(&state, piece.data(), piece.size());
  header.payload_bytes = payload.size();
  header.payload_checksum = XXH3_64bits_digest(&state);
  header.checksum = compute_header_checksum(header, salt + offset);
  pieces.insert(pieces.begin(), view_header_bytes(header));
  return to.write(offset, pieces);
}

bool is_intact(const file_header& header) {
  return header.magic == file_header{}.magic &&
         header.checksum == compute_header_checksum(header, 0);
}

bool is_intact(const batch_header& header, std::uint64_t salt, std::uint64_t offset) {
  return header.checksum == compute_header_checksum(header, salt + offset);
}

bool is_intact(const batch_header& header, std::string_view payload) {
  return header.payload_checksum == checksum(payload);
}

std::expected<void, error> fill_with_zeros(file& to, std::uint64_t begin, std::uint64_t end) {
  static const std::string zeros(std::size_t{64} << 10, '\0');
  constexpr std::size_t pieces_per_sync = 16;
  while (begin < end) {
    const std::uint64_t offset = begin;
    std::vector<std::string_view> pieces;
    for (; begin < end && pieces.size() < pieces_per_sync; begin += pieces.back().size())
      pieces.push_back(std::string_view{zeros}.substr(0, end - begin));
    TRY(to.write(offset, pieces));
    TRY(to.sync());
  }
  return {};
}

std::expected<void, error> publish(disk& directory, const std::string& from,
                                   const std::string& to) {
  TRY(directory.rename(from, to));
  return directory.sync_directory();
}

} // namespace troupe
