# CMake and ctest, for ./dev. A DIRECTORY is a build directory in the repository's root.

job_count=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# configure_build DIRECTORY [CMAKE_OPTION...]
configure_build() {
  local directory=$root/$1 options=("${@:2}" "-DCMAKE_COMPILE_WARNING_AS_ERROR=${CI:-false}")
  # CMAKE_GENERATOR applies only to a new build directory; an existing one keeps its generator.
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$directory" --log-level=WARNING "${options[@]}"
}

# configure_single_unit DIRECTORY [CMAKE_OPTION...]: a unity build, for non-incremental use. Library
# headers dominate the compile time, so each target is one translation unit.
configure_single_unit() {
  configure_build "$@" -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
}

# configure_release [CMAKE_OPTION...]: configures `build`, as a unity build in CI.
configure_release() {
  if [[ ${CI:-false} == true ]]; then
    configure_single_unit build "$@"
  else
    configure_build build "$@" -U CMAKE_DISABLE_PRECOMPILE_HEADERS -U CMAKE_UNITY_BUILD_BATCH_SIZE
  fi
}

# configure_sanitized DIRECTORY SANITIZERS OPTIMIZATION_FLAG
configure_sanitized() {
  configure_single_unit "$1" "-DTROUPE_SANITIZE=$2" -DTROUPE_BENCH=OFF -DCMAKE_BUILD_TYPE=Debug \
    "-DCMAKE_CXX_FLAGS_DEBUG=$3 -g1 -D_GLIBCXX_ASSERTIONS -Wno-tsan"
}

# build_targets DIRECTORY TARGET...
build_targets() {
  cmake --build "$root/$1" --parallel "$job_count" --target "${@:2}"
}

# run_tests DIRECTORY [CTEST_OPTION...]: runs one more test than `job_count`, as many are I/O-bound.
run_tests() {
  ctest --test-dir "$root/$1" --parallel $((job_count + 1)) --output-on-failure --no-tests=error \
    --timeout 2400 "${@:2}"
}
