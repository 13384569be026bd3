# Third-party servers and clients for tests and benchmarks. Each is installed in its own prefix
# under .cache/peers, with its programs in bin/; nothing is installed system-wide.

peers_directory=$root/.cache/peers

# install_from_conda_forge PREFIX SPEC...
install_from_conda_forge() {
  command -v micromamba >/dev/null ||
    exit_with_error "micromamba is not on PATH; it is needed to install ${*:2} from conda-forge"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# install_from_debian PREFIX PACKAGE: unpacks the package, as installing it would start its service.
install_from_debian() (
  mkdir -p "$1/bin"
  cd "$1" || exit
  apt-get download -qq "$2" || { run_as_root apt-get update -qq && apt-get download -qq "$2"; }
  dpkg -x ./*.deb unpacked
  mv unpacked/usr/*bin/* bin/
  rm -r unpacked ./*.deb
)

# install_from_npm PREFIX SPEC...
install_from_npm() {
  npm install --silent --no-package-lock --ignore-scripts --prefix "$1" "${@:2}"
}

# fetch_missing_peers NAME...: fetches each peer that is missing or incomplete.
fetch_missing_peers() {
  local name prefix
  for name; do
    prefix=$peers_directory/$name
    [[ -e $prefix/.complete ]] && continue
    echo "Fetching $name"
    rm -rf "$prefix"
    case $name in
      redis74) install_from_conda_forge "$prefix" redis-server=7.4 ;;
      redis8) install_from_conda_forge "$prefix" redis-server=8 ;;
      valkey) install_from_conda_forge "$prefix" valkey-server=9 ;;
      redis-py) install_from_conda_forge "$prefix" python=3.13 redis-py ;;
      celery) install_from_conda_forge "$prefix" python=3.13 celery=5 redis-py=7 ;;
      bullmq) install_from_npm "$prefix" bullmq@6 ioredis@6 ;;
      playwright) install_from_npm "$prefix" playwright-core@1 ;;
      prometheus) install_from_debian "$prefix" prometheus ;;
      etcd) install_from_conda_forge "$prefix" etcd=3 ;;
      nats) install_from_debian "$prefix" nats-server ;;
      beanstalkd) install_from_debian "$prefix" beanstalkd ;;
      *) exit_with_error "unknown peer '$name'" ;;
    esac
    touch "$prefix/.complete"
  done
}

# Installs the Node client's dependencies and the linters, checks its types and compiles it.
build_node_client() {
  npm ci --loglevel=error --engine-strict --no-audit --no-fund --foreground-scripts
}
