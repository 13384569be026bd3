#pragma once

#include "store/base/shared_bytes.hpp"

namespace troupe {

/// Counts memory that is held for a client outside any `shared_bytes` towards `maxmemory`.
class memory_charge {
public:
  memory_charge() = default;
  memory_charge(memory_charge&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  memory_charge& operator=(memory_charge other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~memory_charge() { set_bytes(0); }

  std::size_t get_bytes() const { return bytes_; }
  void set_bytes(std::size_t bytes) noexcept {
    if (bytes != bytes_)
      shared_bytes::total.fetch_add(static_cast<std::int64_t>(bytes - std::exchange(bytes_, bytes)),
                                    std::memory_order_relaxed);
  }
  void add_bytes(std::size_t bytes) noexcept { set_bytes(bytes_ + bytes); }
  void remove_bytes(std::size_t bytes) noexcept { set_bytes(bytes_ - bytes); }

private:
  std::size_t bytes_ = 0;
};

} // namespace troupe
