#pragma once

#include "broker/commands/parsing.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>

// Random sampling for HRANDFIELD, SRANDMEMBER and ZRANDMEMBER.

namespace troupe {

/// Limits on the reply to a negative count, which allows duplicates and so is not bounded by the
/// collection's size.
constexpr std::int64_t max_repeated_items = 1'000'000;
constexpr std::size_t max_repeated_bytes = std::size_t{256} << 20;

struct sample_request {
  /// Returns the number of items to sample from a collection of `size` items.
  std::size_t get_sample_size(std::size_t size) const {
    return repeats && size > 0 ? count : std::min(count, size);
  }

  std::size_t count = 1;
  bool repeats = false;
  bool with_values = false;
};

/// Parses `count [values_keyword]` from `rest`, which must not be empty. `values_keyword` is
/// uppercase, or empty if the command has no such option.
std::expected<sample_request, error> parse_sample_request(arguments rest,
                                                          std::string_view values_keyword);

/// Samples ranks in [0, `size`) uniformly, each in constant time. Unless `repeats`, it samples
/// without replacement, so at most `size` ranks are available.
class rank_sampler {
public:
  rank_sampler(random_source& random, std::size_t size, bool repeats)
      : random_(random), remaining_(size), repeats_(repeats) {}

  std::size_t next();

private:
  random_source& random_;
  std::size_t remaining_;
  bool repeats_;
  absl::flat_hash_map<std::size_t, std::size_t> swapped_; // Sparse Fisher-Yates shuffle.
};

/// Replies with `request.get_sample_size(size)` items, as pairs if `request.with_values`.
/// `write_next` writes one item, with its value if requested, and returns the number of data bytes
/// written.
std::expected<void, error> reply_with_sample(reply_sink& reply, sample_request request,
                                             std::size_t size,
                                             absl::FunctionRef<std::size_t()> write_next);

} // namespace troupe
