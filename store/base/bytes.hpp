#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

namespace troupe {

/// Reads a `T` from memory of any alignment.
template <class T>
T load(const void* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof(T)); // NOLINT(bugprone-sizeof-expression)
  return value;
}

/// Writes a `T` to memory of any alignment.
template <class T>
void store(void* to, const T& value) {
  std::memcpy(to, static_cast<const void*>(&value),
              sizeof(T)); // NOLINT(bugprone-sizeof-expression)
}

/// Prefetches the cache line at `address`, which may be invalid.
[[gnu::always_inline]] inline void prefetch_address(const void* address) {
  __builtin_prefetch(address);
  asm volatile(""); // Stops GCC from eliminating calls to functions that only prefetch.
}

/// Copies `bytes`, which may be empty, and returns the end of the copy.
inline char* put(char* to, std::string_view bytes) {
  // Most names and items have 8 to 16 bytes, where two overlapping copies beat a `memcpy` call.
  if (bytes.size() >= 8 && bytes.size() <= 16) {
    std::memcpy(to, bytes.data(), 8);
    std::memcpy(to + bytes.size() - 8, bytes.end() - 8, 8);
  } else if (!bytes.empty()) {
    std::memcpy(to, bytes.data(), bytes.size());
  }
  return to + bytes.size();
}

/// Compares `text` with `upper_case`, ignoring the case of `text`.
constexpr bool equals_ignore_case(std::string_view text, std::string_view upper_case) {
  if (text.size() != upper_case.size())
    return false;
  for (std::size_t i = 0; i < upper_case.size(); ++i) {
    const char letter = text[i];
    if ((letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter) != upper_case[i])
      return false;
  }
  return true;
}

} // namespace troupe
