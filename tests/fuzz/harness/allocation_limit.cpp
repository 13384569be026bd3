#include "fuzz/harness/allocation_limit.hpp"

#include <cstddef>
#include <new>

namespace troupe::fuzz {

void* real_new(std::size_t) asm("__real__Znwm");
void* limited_new(std::size_t) asm("__wrap__Znwm");

namespace {

constexpr std::size_t max_allocation_bytes = std::size_t{4} << 20;

thread_local bool is_limited = false;

} // namespace

allocation_limit::allocation_limit() {
  is_limited = true;
}

allocation_limit::~allocation_limit() {
  is_limited = false;
}

void* limited_new(std::size_t size) {
  if (is_limited && size > max_allocation_bytes)
    throw std::bad_alloc{};
  return real_new(size);
}

} // namespace troupe::fuzz
