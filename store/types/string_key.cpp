#include "store/types/string_key.hpp"

#include "store/base/expect.hpp"
#include "store/types/sparse_string.hpp"

#include <algorithm>

namespace troupe {

namespace {

/// The minimum compression ratio for staying sparse. Below it, the dense encoding is faster.
constexpr std::size_t min_ratio_to_stay_sparse = 8;

} // namespace

sparse_string& string_key::sparse() const {
  return heap<sparse_string>();
}

std::size_t string_key::sparse_size() const {
  return sparse().size();
}

std::size_t string_key::memory_bytes() const {
  return on_heap() ? heap<heap_string>().bytes_held() : 0;
}

string_bytes string_key::expand_sparse(std::size_t offset, std::size_t count) const {
  if (offset >= sparse_size() || count == 0)
    return {};
  const shared_bytes block{std::min(count, sparse_size() - offset)};
  sparse().read(offset, {block.data(), block.capacity()});
  return {{block.data(), block.capacity()}, block};
}

void string_key::reply_large(reply_sink& reply) const {
  const string_bytes all = value();
  reply.write_shared_bulk(all, is_sparse() ? all.expansion : heap<large_string>().block);
}

void string_key::assign(std::string_view value, std::optional<due_time> expiry) {
  if (value.size() <= max_packed_bytes) [[likely]] {
    begin_change(effect::string_assign, value, expiry);
    put(store_packed(kind, value.size(), expiry), value);
    return;
  }
  shared_bytes block = context().share(value);
  auto large = std::make_unique<large_string>(std::move(block), value);
  begin_change(effect::string_assign, shared_text{large->bytes, large->block}, expiry);
  store_heap(kind, std::move(large), expiry);
}

bool string_key::should_stay_sparse(std::size_t size, std::size_t memory) const {
  return is_sparse() && (sparse().bytes_held() + memory) * min_ratio_to_stay_sparse <=
                            std::max(size, sparse_size());
}

bool string_key::should_write_sparse(std::size_t offset, std::string_view bytes) const {
  return is_sparse() &&
         should_stay_sparse(offset + bytes.size(),
                            bit_page::estimate_memory(count_ones(bytes), bytes.size()));
}

std::size_t string_key::get_dense_padding(std::size_t offset) const {
  return is_sparse() ? std::max(offset, size()) : offset - std::min(offset, size());
}

std::size_t string_key::get_write_padding(std::size_t offset, std::string_view bytes) const {
  return should_write_sparse(offset, bytes) ? 0 : get_dense_padding(offset);
}

void string_key::write_at(std::size_t offset, std::string_view bytes) {
  const auto begin_write = [&] { begin_change(effect::string_write, offset, bytes); };
  if (should_write_sparse(offset, bytes)) [[unlikely]]
    begin_sparse_write(offset + bytes.size(), begin_write).write(offset, bytes);
  else
    put(begin_dense_write(offset, bytes.size(), begin_write), bytes);
}

void string_key::splice(std::size_t offset, std::size_t removed, std::string_view bytes) {
  expect(offset + removed <= size(), "offset + removed <= size()");
  const std::size_t new_size = size() - removed + bytes.size();
  if (removed == bytes.size())
    return write_at(offset, bytes);
  if (!on_heap() && new_size <= max_packed_bytes) {
    begin_change(effect::string_splice, offset, removed, bytes);
    put(splice_packed(kind, offset, removed, bytes.size()), bytes);
    return;
  }
  auto new_value = large_string::make(new_size, new_size);
  put(put(put(new_value->data(), read(0, offset)), bytes),
      read(offset + removed, max_string_bytes));
  begin_change(effect::string_splice, offset, removed, bytes);
  store_heap(kind, std::move(new_value), expiry());
}

char* string_key::begin_dense_write(std::size_t offset, std::size_t count,
                                    begin_write_callback begin_write) {
  const std::size_t old_size = size();
  const std::size_t new_size = std::max(old_size, offset + count);
  char* data = nullptr;
  if (!on_heap() && new_size <= max_packed_bytes) {
    begin_write();
    data = splice_packed(kind, old_size, 0, new_size - old_size) - old_size;
  } else {
    std::unique_ptr<large_string> copy;
    const auto copy_unless_writable = [&] {
      if (copy || (on_heap() && !is_sparse() && heap<large_string>().block.unique() &&
                   heap<large_string>().has_capacity_for(new_size)))
        return;
      // Geometric growth makes repeated appends amortised linear.
      copy = large_string::make(old_size, new_size + (new_size > old_size ? old_size / 2 : 0));
      if (is_sparse())
        sparse().read(0, {copy->data(), old_size});
      else
        put(copy->data(), dense());
    };
    copy_unless_writable();
    begin_write();
    copy_unless_writable(); // A snapshot may have just taken a reference to the block.
    if (copy)
      store_heap(kind, std::move(copy), expiry());
    auto& large = heap<large_string>();
    large.bytes = {large.bytes.data(), new_size};
    data = large.data();
  }
  if (offset > old_size)
    std::fill(data + old_size, data + offset, '\0');
  return data + offset;
}

sparse_string& string_key::begin_sparse_write(std::size_t size, begin_write_callback begin_write) {
  auto new_value = is_sparse() ? nullptr : std::make_unique<sparse_string>(dense(), this->size());
  begin_write();
  if (new_value)
    store_heap(kind, std::move(new_value), expiry());
  sparse().grow_to(size);
  return sparse();
}

} // namespace troupe
