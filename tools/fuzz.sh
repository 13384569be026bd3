# libFuzzer, for ./dev. The corpus and crash artifacts persist in build-fuzz between runs.

fuzz_packages=(clang-22 libclang-rt-22-dev llvm-22 catch2 librapidcheck-dev)

# run_fuzzers [TARGET] [SECONDS]: fuzzes TARGET, or `all`, for SECONDS each, or until a crash.
run_fuzzers() {
  local targets=${1:-all} seconds=${2:-60} fuzzer=$root/build-fuzz/troupe-fuzz target corpus
  [[ $seconds =~ ^[1-9][0-9]*$ ]] ||
    exit_with_error "SECS must be a positive integer, not '$seconds'"
  install_missing_packages "${server_packages[@]}" "${fuzz_packages[@]}"
  configure_build build-fuzz -DCMAKE_CXX_COMPILER=clang++-22 -DTROUPE_BENCH=OFF \
    -DTROUPE_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_BUILD_TYPE=Debug \
    "-DCMAKE_CXX_FLAGS_DEBUG=-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS"
  build_targets build-fuzz troupe-fuzz
  if [[ $targets == all ]]; then
    targets=$("$fuzzer")
  elif ! grep -qxFe "$targets" <("$fuzzer"); then
    exit_with_error "unknown fuzz target '$targets'; valid targets: $("$fuzzer" | xargs)"
  fi
  for target in $targets; do
    corpus=$root/build-fuzz/corpus/$target
    mkdir -p "$corpus"
    "$fuzzer" "--target=$target" "--seeds=$corpus"
    UBSAN_OPTIONS=print_stacktrace=1 run_stage "Fuzzing $target" \
      "$fuzzer" "--target=$target" "-max_total_time=$seconds" -max_len=4096 -timeout=60 \
      -rss_limit_mb=2048 -malloc_limit_mb=256 -detect_leaks=0 -print_final_stats=1 \
      "-artifact_prefix=$root/build-fuzz/$target-" "$corpus"
  done
}
