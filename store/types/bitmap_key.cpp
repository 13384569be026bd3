#include "store/types/bitmap_key.hpp"

#include "store/base/expect.hpp"
#include "store/types/sparse_string.hpp"

#include <absl/container/inlined_vector.h>

namespace troupe {

namespace {

/// The minimum compression ratio for converting to the sparse encoding. It is twice
/// `min_ratio_to_stay_sparse`, for hysteresis.
constexpr std::size_t min_ratio_to_become_sparse = 16;

/// BITOP processes its sources in stripes of this size, which keeps the result in the CPU cache.
constexpr std::size_t stripe_bytes = 16384;

std::size_t get_max_size(std::span<const bitmap_key> sources) {
  std::size_t size = 0;
  for (const bitmap_key& source : sources)
    size = std::max(size, source.size());
  return size;
}

void combine_stripe(bit_operation operation, std::span<const bitmap_key> sources,
                    std::size_t offset, std::span<char> to) {
  const string_bytes first = sources[0].read(offset, to.size());
  if (operation == bit_operation::negation)
    return combine_bytes(operation, to.data(), first.view.data(), first.view.data(), to.size());
  std::string_view accumulated = first; // Implicitly zero-padded.
  for (const bitmap_key& source : sources.subspan(1)) {
    const string_bytes next = source.read(offset, to.size());
    std::size_t size = std::min(accumulated.size(), next.size());
    combine_bytes(operation, to.data(), accumulated.data(), next.view.data(), size);
    if (operation != bit_operation::conjunction) {
      const std::string_view longer = accumulated.size() > next.size() ? accumulated : next.view;
      if (longer.data() != to.data())
        put(to.data() + size, longer.substr(size));
      size = longer.size();
    }
    accumulated = {to.data(), size};
  }
  if (accumulated.data() != to.data())
    put(to.data(), accumulated);
  std::ranges::fill(to.subspan(accumulated.size()), '\0');
}

} // namespace

bool bitmap_key::test(std::uint64_t bit) const {
  return bit / 8 < size() && (is_sparse() ? sparse().test(bit) : test_bit(dense(), bit));
}

std::uint64_t bitmap_key::count(bit_range range) const {
  return is_sparse() ? sparse().count(range) : count_ones(dense(), range);
}

std::optional<std::uint64_t> bitmap_key::find(bool value, bit_range range) const {
  return is_sparse() ? sparse().find(value, range) : find_bit(dense(), value, range);
}

/// The set bits of a dense string are counted only if it would be reallocated anyway.
bool bitmap_key::will_be_sparse(std::size_t size, std::size_t added_memory) const {
  if (is_sparse())
    return should_stay_sparse(size, added_memory);
  if (size <= max_packed_bytes || (on_heap() && heap<large_string>().has_capacity_for(size)))
    return false;
  const std::size_t memory = bit_page::estimate_memory(count_ones(dense()), dense().size());
  return (sizeof(sparse_string) + memory + added_memory) * min_ratio_to_become_sparse <= size;
}

std::size_t bitmap_key::get_bit_write_padding(std::size_t offset, std::uint64_t ones) const {
  const std::size_t padding = get_dense_padding(offset);
  return padding == 0 || will_be_sparse(offset + 1, ones * bit_page::estimate_memory(1, 1))
             ? 0
             : padding;
}

void bitmap_key::set_bit(std::uint64_t bit, bool value) {
  expect(bit < max_bitmap_bits, "bit < max_bitmap_bits");
  const auto begin_write = [&] { begin_change(effect::string_set_bit, bit, value); };
  const std::size_t offset = bit / 8;
  const bool is_new = offset >= size();
  if ((is_new || is_sparse()) && will_be_sparse(offset + 1, bit_page::estimate_memory(1, 1)))
    return begin_sparse_write(offset + 1, begin_write).set(bit, value);
  char& byte = *begin_dense_write(offset, 1, begin_write);
  byte =
      static_cast<char>((is_new ? 0 : byte & ~get_bit_mask(bit)) | (value ? get_bit_mask(bit) : 0));
}

void bitmap_key::write_bits(std::size_t offset, std::string_view bytes) {
  const auto begin_write = [&] { begin_change(effect::string_write_bits, offset, bytes); };
  const std::size_t end = offset + bytes.size();
  if ((end > size() || is_sparse()) &&
      will_be_sparse(end, bit_page::estimate_memory(count_ones(bytes), bytes.size())))
    begin_sparse_write(end, begin_write).write(offset, bytes);
  else
    put(begin_dense_write(offset, bytes.size(), begin_write), bytes);
}

void bitmap_key::add_bits(std::uint64_t start, std::span<const std::uint32_t> gaps) {
  for (const std::uint32_t gap : gaps)
    set_bit(start += gap, true);
}

/// Dense sources must be converted, so they must be short relative to the result.
bool bitmap_key::should_combine_sparse(bit_operation operation,
                                       std::span<const bitmap_key> sources) {
  const std::size_t size = get_max_size(sources);
  return operation != bit_operation::negation && size > 0 &&
         std::ranges::all_of(sources, [&](const bitmap_key& source) {
           return source.is_sparse() || source.size() * min_ratio_to_become_sparse <= size;
         });
}

std::size_t bitmap_key::estimate_combine_memory(bit_operation operation,
                                                std::span<const bitmap_key> sources) {
  if (!should_combine_sparse(operation, sources))
    return get_max_size(sources);
  std::size_t memory = 0;
  for (const bitmap_key& source : sources)
    memory += source.memory_bytes();
  return std::min(memory, get_max_size(sources));
}

std::unique_ptr<sparse_string> bitmap_key::combine_sparse(bit_operation operation,
                                                          std::span<const bitmap_key> sources) {
  const auto copy_as_sparse = [](const bitmap_key& source) {
    return source.is_sparse() ? source.sparse().copy()
                              : std::make_unique<sparse_string>(source.dense(), source.size());
  };
  auto result = copy_as_sparse(sources[0]);
  for (const bitmap_key& source : sources.subspan(1))
    result->combine(operation, *copy_as_sparse(source));
  return result;
}

void bitmap_key::combine(bit_operation operation, key_names names) {
  absl::InlinedVector<bitmap_key, 8> sources;
  for (const std::string_view name : names) {
    const key& source = sources.emplace_back(key{get_database(), name});
    expect(!source.exists() || source.type() == kind, "every source key is a string");
  }
  const std::size_t size = get_max_size(sources);
  if (size == 0) {
    erase();
    return;
  }
  std::unique_ptr<heap_string> result;
  if (should_combine_sparse(operation, sources)) {
    result = combine_sparse(operation, sources);
  } else {
    auto bytes = large_string::make(size, size);
    for (std::size_t offset = 0; offset < size; offset += stripe_bytes)
      combine_stripe(operation, sources, offset,
                     {bytes->data() + offset, std::min(stripe_bytes, size - offset)});
    result = std::move(bytes);
  }
  begin_change(effect::string_combine, operation, names);
  if (size > max_packed_bytes)
    store_heap(kind, std::move(result), std::nullopt);
  else
    put(store_packed(kind, size, std::nullopt), static_cast<large_string&>(*result).bytes);
}

} // namespace troupe
