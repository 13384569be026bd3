#include "store/types/stream_block.hpp"

#include <algorithm>

namespace troupe {

stream_block::stream_block(stream_id first, stream_fields fields, const stream_block* size_hint)
    : id(first), shared_width_(fields.size()) {
  for (std::size_t index = 0; index < fields.size(); index += 2)
    names_bytes_ += packed_size(fields[index]);
  if (size_hint != nullptr && size_hint->size() > 1) {
    bytes_.reserve(allocation_size(size_hint->bytes_.size() + 1) - 1);
    offsets_.reserve(size_hint->appended_count_);
  }
  bytes_.resize(names_bytes_);
  char* to = bytes_.data();
  for (std::size_t index = 0; index < fields.size(); index += 2)
    to = put_packed(to, fields[index]);
  try_append(first, fields, 0, 0);
}

std::size_t stream_block::count_below(stream_id limit) const {
  const auto is_below = [&](std::uint16_t offset) { return read(offset).id < limit; };
  return std::ranges::partition_point(offsets_, is_below) - offsets_.begin();
}

std::size_t stream_block::count_through(stream_id limit) const {
  const auto after = limit.next();
  return after ? count_below(*after) : size();
}

bool stream_block::has_shared_names(stream_fields fields) const {
  if (fields.size() != shared_width_)
    return false;
  const char* names = bytes_.data();
  for (std::size_t index = 0; index < fields.size(); index += 2)
    if (take_packed(names) != fields[index])
      return false;
  return true;
}

bool stream_block::try_append(stream_id added, stream_fields fields, std::size_t entry_limit,
                              std::size_t byte_limit) {
  if (entry_limit != 0 && appended_count_ >= entry_limit)
    return false;
  const bool uses_shared_names = has_shared_names(fields);
  const std::size_t first_index = uses_shared_names ? 1 : 0;
  const std::array<std::uint64_t, 3> numbers{added.ms - id.ms, added.sequence,
                                             uses_shared_names ? 0 : fields.size()};
  const std::size_t start = bytes_.size();
  std::size_t end = start;
  for (const std::uint64_t number : numbers)
    end += varint_size(number);
  for (std::size_t index = first_index; index < fields.size(); index += 1 + first_index)
    end += packed_size(fields[index]);
  if (appended_count_ > 0 && (end > max_bytes || (byte_limit != 0 && end > byte_limit)))
    return false;

  bytes_.resize(end);
  offsets_.push_back(static_cast<std::uint16_t>(start - names_bytes_));
  char* to = bytes_.data() + start;
  for (const std::uint64_t number : numbers)
    to = put_varint(to, number);
  for (std::size_t index = first_index; index < fields.size(); index += 1 + first_index)
    to = put_packed(to, fields[index]);
  ++appended_count_;
  return true;
}

void stream_block::remove(std::size_t first, std::size_t count) {
  const auto removed = offsets_.begin() + static_cast<std::ptrdiff_t>(first);
  offsets_.erase(removed, removed + static_cast<std::ptrdiff_t>(count));
}

void stream_block::seal() {
  if (allocation_size(bytes_.size() + 1) < allocation_size(bytes_.capacity() + 1))
    bytes_.shrink_to_fit();
}

} // namespace troupe
