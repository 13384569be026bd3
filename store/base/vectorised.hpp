#pragma once

namespace troupe {

#ifdef __x86_64__

namespace detail {

template <class Kernel>
[[gnu::target("avx512bw,avx512vl,avx512vbmi,avx512vpopcntdq,popcnt"), gnu::flatten]] auto
run_with_avx512(const Kernel& kernel) {
  return kernel();
}

template <class Kernel>
[[gnu::target("avx2,popcnt"), gnu::flatten]] auto run_with_avx2(const Kernel& kernel) {
  return kernel();
}

} // namespace detail

#endif

/// Runs `kernel()` as compiled for the widest vectors that this processor has. `target_clones`
/// would do the same, but it has no clone with both AVX-512's byte and bit-count instructions.
template <class Kernel>
auto run_vectorised(const Kernel& kernel) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512vbmi"))
    return detail::run_with_avx512(kernel);
  if (__builtin_cpu_supports("avx2"))
    return detail::run_with_avx2(kernel);
#endif
  return kernel();
}

} // namespace troupe
