#pragma once

#include "durability/model.hpp"
#include "durability/simulated_disk.hpp"

namespace troupe {

enum class fault : std::uint8_t { power_cut, kill, io_error, no_space };

/// A server runs several times on one disk, under random requests. Each run ends in a shutdown, a
/// kill or a power cut, and the model checks the data that the next run loads.
struct scenario {
  std::uint64_t seed = 0;
  /// None disables the log. A run may also start with the opposite log setting.
  std::optional<sync_policy> sync;
  int run_count = 3;
  /// The fault to inject at disk call number `faulty_call`.
  fault injected = fault::power_cut;
  std::uint64_t faulty_call = UINT64_MAX;
  /// Chooses syncs that report success and do nothing.
  std::function<bool(simulated_disk::action, const std::string& name)> should_skip_call;
};

/// Returns the number of disk calls, or the guarantee that was violated.
std::expected<std::uint64_t, error> simulate(const scenario& plan, model::state_map& state_cache);

/// Whether TROUPE_TEST_LONG asks for the long run.
bool is_long_run();
/// TROUPE_TEST_STRIDE: a test that tries every disk call or file offset tries one in this many.
std::uint64_t get_sample_stride();

} // namespace troupe
