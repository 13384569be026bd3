// libFuzzer's entry points. It ignores options that start with two dashes, so this file uses those:
//
//   troupe-fuzz                                             lists the targets
//   troupe-fuzz --target=NAME --seeds=DIRECTORY             writes a target's seeds
//   troupe-fuzz --target=NAME [OPTION...] DIRECTORY|FILE    fuzzes it, or replays one input

#include "fuzz/target.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <ctime>
#include <fstream>
#include <stdexcept>

namespace troupe::fuzz {

int initialize_fuzzer(const int* arg_count, char*** args) asm("LLVMFuzzerInitialize");
int test_input(const char* bytes, std::size_t size) asm("LLVMFuzzerTestOneInput");

namespace {

/// libFuzzer's timeout uses the wall clock, which a busy machine would exceed.
constexpr std::clock_t max_cpu_time = 5 * CLOCKS_PER_SEC;

const target* selected_target = nullptr;

std::string_view get_option_value(std::span<char*> args, std::string_view option) {
  for (const std::string_view arg : args)
    if (arg.starts_with(option))
      return arg.substr(option.size());
  return {};
}

} // namespace

int initialize_fuzzer(const int* arg_count, char*** args) {
  const std::span options{*args, static_cast<std::size_t>(*arg_count)};
  for (const target* candidate : all_targets)
    if (candidate->name == get_option_value(options, "--target="))
      selected_target = candidate;
  if (selected_target == nullptr) {
    for (const target* candidate : all_targets)
      fmt::print("{}\n", candidate->name);
    std::exit(options.size() > 1 ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  if (const std::string_view seed_directory = get_option_value(options, "--seeds=");
      !seed_directory.empty()) {
    for (int number = 0; const std::string& seed : selected_target->seeds())
      std::ofstream{fmt::format("{}/seed-{}", seed_directory, ++number)} << seed;
    std::exit(EXIT_SUCCESS);
  }
  return 0;
}

int test_input(const char* bytes, std::size_t size) {
  const std::clock_t start_time = std::clock();
  selected_target->run({bytes, size});
  if (std::clock() - start_time > max_cpu_time)
    throw std::runtime_error{fmt::format("an input of {} bytes used more than {} s of CPU time",
                                         size, max_cpu_time / CLOCKS_PER_SEC)};
  return 0;
}

} // namespace troupe::fuzz
