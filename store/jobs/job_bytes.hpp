#pragma once

#include "store/base/output_buffer.hpp"

#include <memory>

/// A job's payload or attributes, in the storage after its header. Small values are inline. Large
/// ones are in a shared block, so that replies and the log borrow them instead of copying.
namespace troupe::job_bytes {

struct reference {
  shared_bytes owner;
  const char* data;
};

inline const shared_bytes no_owner;

constexpr bool is_shared(std::size_t size) {
  return size >= output_buffer::min_borrowed_bytes;
}
constexpr std::size_t get_storage_size(std::size_t size) {
  return is_shared(size) ? sizeof(reference) : size;
}

inline std::string_view get_view(const void* storage, std::size_t size) {
  return {is_shared(size) ? static_cast<const reference*>(storage)->data
                          : static_cast<const char*>(storage),
          size};
}
inline const shared_bytes& get_owner(const void* storage, std::size_t size) {
  return is_shared(size) ? static_cast<const reference*>(storage)->owner : no_owner;
}

/// `owner` is the block that holds `bytes`, or empty.
inline void construct(void* storage, std::string_view bytes, const shared_bytes& owner) {
  if (!is_shared(bytes.size())) [[likely]] {
    put(static_cast<char*>(storage), bytes);
  } else if (owner) {
    new (storage) reference{owner, bytes.data()};
  } else {
    const shared_bytes copy{bytes.size()};
    put(copy.data(), bytes);
    new (storage) reference{copy, copy.data()};
  }
}

inline void destroy(void* storage, std::size_t size) noexcept {
  if (is_shared(size))
    std::destroy_at(static_cast<reference*>(storage));
}

} // namespace troupe::job_bytes
