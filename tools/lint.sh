# Formatters and linters, for ./dev. They run from the repository root on all files that git does
# not ignore. The Python tools are Debian's, regardless of PATH.

declare -a cpp_files python_files typed_python_files script_files

# find_sources ARRAY PATHSPEC...: stores the matching files in ARRAY.
find_sources() {
  local -n matches=$1
  local file
  matches=()
  while IFS= read -r file; do
    [[ ! -e $file ]] || matches+=("$file")
  done < <(git ls-files --cached --others --exclude-standard -- "${@:2}")
}

find_all_sources() {
  find_sources cpp_files '*.cpp' '*.hpp'
  find_sources python_files '*.py'
  find_sources typed_python_files '*.py' ':!tests' ':!*/tests/*'
  find_sources script_files '*.ts' '*.mts' '*.js' '*.mjs' '*.cjs' ':!*/vendor/*'
}

format_sources() {
  install_missing_packages "${format_packages[@]}"
  find_all_sources
  clang-format-22 -i "${cpp_files[@]}"
  /usr/bin/black --quiet "${python_files[@]}"
  build_node_client
  npx prettier --log-level warn --write "${script_files[@]}"
}

# compile_separately PARTITION_COUNT: compiles each source file alone. Above 1, only the files of one
# partition, which the commit's hash selects.
compile_separately() {
  install_missing_packages "${server_packages[@]}" "${test_packages[@]}" clang-22
  configure_build build-separate -DCMAKE_UNITY_BUILD=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
  /usr/bin/python3 tools/compile_separately.py build-separate "$1" \
    $((0x$(git rev-parse --short=8 HEAD) % $1))
}

run_linters() {
  install_missing_packages "${server_packages[@]}" "${test_packages[@]}" "${format_packages[@]}" \
    "${lint_packages[@]}"
  find_all_sources
  clang-format-22 --dry-run --Werror "${cpp_files[@]}"
  /usr/bin/black --quiet --check --diff "${python_files[@]}"
  /usr/bin/flake8 "${python_files[@]}"
  /usr/bin/mypy "${typed_python_files[@]}"
  (cd clients/python && /usr/bin/mypy src examples)
  /usr/bin/python3 tools/check_imports.py
  shellcheck --external-sources --check-sourced dev .ci/run
  build_node_client
  npx prettier --check "${script_files[@]}"
  npx eslint --max-warnings 0 "${script_files[@]}"
  # Only configured, never built: clang cannot read the precompiled headers of g++.
  configure_single_unit build-lint
  run-clang-tidy-22 -p build-lint -j "$job_count" -quiet -extra-arg=-Wno-error \
    '^(?!.*/dashboard_assets\.cpp)'
}
