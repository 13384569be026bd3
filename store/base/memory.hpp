#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

namespace troupe {

/// The allocator's size class for `size`: a multiple of 16 up to 128, then four classes per power
/// of two. A caller that requests this size has no internal fragmentation and can grow in place.
constexpr std::size_t allocation_size(std::size_t size) {
  const std::size_t step = size <= 128 ? 16 : std::bit_floor(size - 1) / 4;
  return (size + step - 1) & ~(step - 1);
}

/// The bytes that this thread has allocated through `allocate` and not yet freed.
inline constinit thread_local std::int64_t allocated_bytes = 0;

/// Allocates `allocation_size(size)` bytes for stored data, to be freed on the same thread.
inline void* allocate(std::size_t size) {
  const std::size_t rounded = allocation_size(size);
  void* memory = ::operator new(rounded);
  allocated_bytes += static_cast<std::int64_t>(rounded);
  return memory;
}

/// `size` must be in the size class of the allocation.
inline void deallocate(void* memory, std::size_t size) noexcept {
  allocated_bytes -= static_cast<std::int64_t>(allocation_size(size));
  ::operator delete(memory);
}

/// A base class that routes `new` and `delete` through `allocate` and `deallocate`.
struct counted {
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form is its match.
  static void* operator new(std::size_t size) { return allocate(size); }
  static void operator delete(void* memory, std::size_t size) noexcept { deallocate(memory, size); }
};

/// An allocator for standard containers that uses `allocate` and `deallocate`.
template <class T>
struct counted_allocator {
  using value_type = T;

  counted_allocator() = default;
  template <class U>
  counted_allocator(const counted_allocator<U>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(troupe::allocate(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    troupe::deallocate(static_cast<void*>(memory), count * sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const counted_allocator&) const = default;
};

} // namespace troupe
