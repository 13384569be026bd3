#include "store/base/random.hpp"

#include <random>

namespace troupe {

struct random_source::engine {
  std::mt19937_64 generator;
};

random_source::random_source(std::uint64_t seed)
    : engine_(std::make_unique<engine>(engine{std::mt19937_64{seed}})) {}

random_source::~random_source() = default;

std::uint64_t random_source::next_below(std::uint64_t bound) {
  return std::uniform_int_distribution<std::uint64_t>{0, bound - 1}(engine_->generator);
}

} // namespace troupe
