#include "store/rdb/output.hpp"

#include <boost/endian/conversion.hpp>
#include <lzf.h>

namespace troupe::rdb {

namespace {

constexpr std::size_t sink_threshold_bytes = 1 << 20;
constexpr std::size_t min_compressed_bytes = 128;

} // namespace

void output::length(std::uint64_t number) {
  using boost::endian::native_to_big;
  if (number < 1 << 6) {
    little_endian(static_cast<char>(number));
  } else if (number < 1 << 14) {
    little_endian(native_to_big<std::uint16_t>(length_14 << 8 | number));
  } else if (number <= UINT32_MAX) {
    little_endian(length_32);
    little_endian(native_to_big<std::uint32_t>(number));
  } else {
    little_endian(length_64);
    little_endian(native_to_big(number));
  }
}

void output::write_long_string(std::string_view text) {
  if (text.size() < min_compressed_bytes || !try_compressed(text)) {
    length(text.size());
    raw(text);
  }
}

void output::grow_buffer(std::size_t count) {
  if (size_ >= sink_threshold_bytes && sink_) {
    flushed_checksum_ = checksum(written(), flushed_checksum_);
    sink_(written());
    size_ = 0;
  }
  if (size_ + count > bytes_.size())
    bytes_.resize(std::max(size_ + count, 2 * size_) + 128);
}

bool output::try_compressed(std::string_view text) {
  const std::size_t max_compressed_bytes = text.size() / 8 * 7;
  const auto packed = std::make_unique_for_overwrite<char[]>(max_compressed_bytes);
  const std::size_t size =
      lzf_compress(text.data(), text.size(), packed.get(), max_compressed_bytes);
  if (size == 0)
    return false;
  little_endian(compressed);
  length(size);
  length(text.size());
  raw({packed.get(), size});
  return true;
}

std::string output::finish() {
  little_endian(checksum(written(), flushed_checksum_));
  bytes_.resize(size_);
  return std::move(bytes_);
}

} // namespace troupe::rdb
