# Debian packages, for ./dev. None starts a service. GCC, CMake and Node.js come from PATH, because
# Debian's versions are too old.

server_packages=(
  libc6-dev ninja-build libcaf-dev libboost-dev libabsl-dev libmimalloc-dev libxxhash-dev
  libfmt-dev libfast-float-dev libcli11-dev libspdlog-dev libssl-dev libcctz-dev tzdata
  liblua5.4-dev libroaring-dev liblzf-dev rapidjson-dev libmsgpack-cxx-dev nlohmann-json3-dev
  libisal-dev
)
test_packages=(catch2 librapidcheck-dev redis-tools python3-redis python3-pytest python3-msgpack openssl)
packaging_packages=(git python3-build python3-pip python3-setuptools python3-venv python3-wheel)
deb_packages=(dpkg-dev file)
format_packages=(git clang-format-22 black)
lint_packages=(clang-tidy-22 flake8 mypy shellcheck)

exit_with_error() {
  echo "dev: $*" >&2
  exit 1
}

run_as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_missing_packages NAME...
install_missing_packages() {
  local name missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: dpkg-query not found; install the equivalents of these Debian packages: $*" >&2
    return
  fi
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null ||
    exit_with_error "as root, run: apt-get install --no-install-recommends ${missing[*]}"
  echo "Installing ${missing[*]}"
  run_as_root apt-get update -qq
  run_as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
}
