#pragma once

#include <array>
#include <charconv>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

namespace troupe {

/// Identifies a stream entry. No entry has the id 0-0.
struct stream_id {
  using stored_as = std::tuple<std::uint64_t, std::uint64_t>;

  static constexpr stream_id max() { return {UINT64_MAX, UINT64_MAX}; }

  bool operator==(const stream_id&) const = default;
  std::strong_ordering operator<=>(const stream_id& other) const {
    return as_number() <=> other.as_number();
  }

  std::optional<stream_id> next() const {
    if (*this == max())
      return std::nullopt;
    return stream_id{ms + (sequence == UINT64_MAX ? 1 : 0), sequence + 1};
  }
  std::optional<stream_id> previous() const {
    if (*this == stream_id{})
      return std::nullopt;
    return stream_id{ms - (sequence == 0 ? 1 : 0), sequence - 1};
  }

  __uint128_t as_number() const { return __uint128_t{ms} << 64 | sequence; }

  std::uint64_t ms = 0;
  std::uint64_t sequence = 0;
};

/// Formats ids as "ms-sequence" in a stack buffer. Consecutive ids usually share `ms`, so its
/// digits are cached.
class stream_id_formatter {
public:
  /// The result is valid until the next call.
  std::string_view operator()(stream_id id) {
    if (separator_index_ == 0 || id.ms != ms_) {
      ms_ = id.ms;
      separator_index_ = std::to_chars(text_.data(), &text_[max_digits], id.ms).ptr - text_.data();
      text_[separator_index_] = '-';
    }
    return {text_.data(),
            std::to_chars(&text_[separator_index_ + 1], text_.end(), id.sequence).ptr};
  }

private:
  static constexpr std::size_t max_digits = 20;

  std::array<char, 2 * max_digits + 1> text_;
  std::size_t separator_index_ = 0;
  std::uint64_t ms_ = 0;
};

} // namespace troupe
