#include "store/base/random.hpp"
#include "store/types/dense_bits.hpp"
#include "support/catch.hpp"
#include "support/test_settings.hpp"

#include <bit>
#include <string>

namespace troupe::dense_bits_test {
namespace {

TEST_CASE("count_ones is correct at any length and alignment", "[bits]") {
  random_source random{get_test_seed()};
  const bool is_full = GENERATE(false, true);
  std::string bytes(20'000, '\xff');
  for (char& byte : bytes)
    byte = is_full ? byte : static_cast<char>(random.next_below(256));
  for (int round = 0; round < 300; ++round) {
    const auto part = std::string_view{bytes}.substr(
        random.next_below(64), random.next_below(round < 280 ? 1200 : 20'000));
    std::uint64_t ones = 0;
    for (const char byte : part)
      ones += std::popcount(static_cast<unsigned char>(byte));
    REQUIRE(count_ones(part) == ones);
  }
}

} // namespace
} // namespace troupe::dense_bits_test
