#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <utility>

namespace troupe {

/// A reference-counted buffer that threads can share. A large value stays in the buffer that
/// received it and is sent from there, so it is never copied.
///
/// Invariant: bytes that another owner can see are not changed.
class shared_bytes {
public:
  shared_bytes() = default;
  explicit shared_bytes(std::size_t capacity)
      : header_(new (::operator new(sizeof(header) + capacity)) header{1, capacity}) {
    total.fetch_add(static_cast<std::int64_t>(capacity), std::memory_order_relaxed);
  }
  shared_bytes(const shared_bytes& other) noexcept : header_(other.header_) {
    if (header_ != nullptr)
      header_->reference_count.fetch_add(1, std::memory_order_relaxed);
  }
  shared_bytes(shared_bytes&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  shared_bytes& operator=(shared_bytes other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~shared_bytes() {
    if (header_ != nullptr &&
        header_->reference_count.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      total.fetch_sub(static_cast<std::int64_t>(header_->capacity), std::memory_order_relaxed);
      ::operator delete(header_);
    }
  }

  explicit operator bool() const { return header_ != nullptr; }
  char* data() const { return header_ != nullptr ? reinterpret_cast<char*>(header_ + 1) : nullptr; }
  std::size_t capacity() const { return header_ != nullptr ? header_->capacity : 0; }
  bool unique() const { return header_->reference_count.load(std::memory_order_acquire) == 1; }

  bool contains(std::string_view bytes) const {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(bytes.data()) - reinterpret_cast<std::uintptr_t>(data());
    return offset < capacity();
  }

  /// The capacity of all blocks in the process, plus every `memory_charge`.
  static std::int64_t total_bytes() { return total.load(std::memory_order_relaxed); }

private:
  friend class memory_charge;

  struct header {
    std::atomic<std::size_t> reference_count;
    std::size_t capacity;
  };

  static inline std::atomic<std::int64_t> total{0};

  header* header_ = nullptr;
};

} // namespace troupe
