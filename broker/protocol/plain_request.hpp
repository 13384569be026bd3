#pragma once

#include "broker/protocol/number_store.hpp"

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>

#include <span>
#include <vector>

namespace troupe {

/// The fast path for a complete native request with a few short strings and small numbers.
/// msgpack-c's general parser, which handles the rest, takes five times as long as RESP parsing.
class plain_request {
public:
  explicit plain_request(std::span<const char> input)
      : start_(reinterpret_cast<const unsigned char*>(input.data())), at_(start_),
        end_(start_ + input.size()) {}

  /// The request's size, or 0 if it is not plain, in which case `args` may have some of its
  /// arguments.
  [[gnu::always_inline]] std::size_t read(std::uint32_t& id, std::vector<std::string_view>& args,
                                          number_store& numbers) {
    constexpr std::uint16_t request_of_four = 0x9400;
    if (!has(3) || boost::endian::load_big_u16(at_) != request_of_four)
      return 0;
    at_ += 2;
    if (!read_number(id) || !read_string(args) || !has(1) || (*at_ & 0xf0) != 0x90)
      return 0;
    for (unsigned left = *at_++ & 0x0f; left > 0; --left) {
      if (read_string(args)) [[likely]]
        continue;
      std::uint32_t number = 0;
      if (!read_number(number))
        return 0;
      const fmt::format_int digits{number};
      args.push_back(numbers.keep({digits.data(), digits.size()}));
    }
    return at_ - start_;
  }

private:
  bool has(std::size_t bytes) const { return static_cast<std::size_t>(end_ - at_) >= bytes; }

  /// These two consume nothing unless they succeed.
  [[gnu::always_inline]] bool read_number(std::uint32_t& value) {
    if (has(5) && *at_ == 0xce)
      value = boost::endian::load_big_u32(std::exchange(at_, at_ + 5) + 1);
    else if (has(3) && *at_ == 0xcd)
      value = boost::endian::load_big_u16(std::exchange(at_, at_ + 3) + 1);
    else if (has(2) && *at_ == 0xcc)
      value = std::exchange(at_, at_ + 2)[1];
    else if (has(1) && *at_ < 0x80)
      value = *at_++;
    else
      return false;
    return true;
  }

  [[gnu::always_inline]] bool read_string(std::vector<std::string_view>& args) {
    if (!has(2))
      return false;
    if ((*at_ & 0xe0) == 0xa0)
      return take(1, *at_ & 0x1f, args);
    if (*at_ == 0xc4 || *at_ == 0xd9)
      return take(2, at_[1], args);
    return (*at_ == 0xc5 || *at_ == 0xda) && has(3) &&
           take(3, boost::endian::load_big_u16(at_ + 1), args);
  }

  [[gnu::always_inline]] bool take(std::size_t header, std::size_t size,
                                   std::vector<std::string_view>& args) {
    if (!has(header + size))
      return false;
    args.emplace_back(reinterpret_cast<const char*>(at_) + header, size);
    at_ += header + size;
    return true;
  }

  const unsigned char* start_;
  const unsigned char* at_;
  const unsigned char* end_;
};

} // namespace troupe
