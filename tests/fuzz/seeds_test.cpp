#include "fuzz/target.hpp"
#include "support/catch.hpp"
#include "support/test_reply.hpp"

namespace troupe::fuzz {

TEST_CASE("every fuzz target passes on its seeds, and accepts most of them", "[fuzz]") {
  for (const target* fuzz_target : all_targets) {
    DYNAMIC_SECTION(fuzz_target->name) {
      const input_list seeds = fuzz_target->seeds();
      std::size_t accepted_count = 0;
      for (const std::string& seed : seeds) {
        INFO(quote_bytes(seed));
        accepted_count += fuzz_target->run(seed) ? 1 : 0;
      }
      CHECK(accepted_count > seeds.size() * 3 / 4);
      fuzz_target->run("");
    }
  }
}

} // namespace troupe::fuzz
