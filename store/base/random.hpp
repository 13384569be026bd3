#pragma once

#include <cstdint>
#include <memory>

namespace troupe {

/// A seeded random number generator, injected so that tests are reproducible.
class random_source {
public:
  explicit random_source(std::uint64_t seed);
  ~random_source();

  /// A uniform number in [0, bound). `bound` is not zero.
  std::uint64_t next_below(std::uint64_t bound);

private:
  struct engine; // Keeps <random> out of this header.
  std::unique_ptr<engine> engine_;
};

} // namespace troupe
