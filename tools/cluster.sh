# A local three-node replica group and its etcd, for ./dev cluster.

cluster_directory=

# wait_for_log_line PID LOG TEXT: waits until LOG contains TEXT. Fails if PID exits or after 60 s.
wait_for_log_line() {
  local deadline=$((SECONDS + 60))
  until grep -qs "$3" "$2"; do
    if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 5 "$2" >&2
      exit_with_error "$(basename "$2" .log) did not start;" \
        "if a port is in use, try ./dev cluster PORT"
    fi
    sleep 0.1
  done
}

# The data is temporary, so no graceful shutdown is needed.
stop_local_cluster() {
  trap '' INT TERM
  local pid
  for pid in $(jobs -pr); do kill -KILL "$pid" 2>/dev/null || true; done
  wait 2>/dev/null
  rm -rf "$cluster_directory"
}

# start_etcd CLIENT_URL PEER_URL
start_etcd() {
  "$peers_directory/etcd/bin/etcd" --data-dir "$cluster_directory/etcd" \
    --initial-cluster "default=$2" \
    --listen-client-urls "$1" --advertise-client-urls "$1" \
    --listen-peer-urls "$2" --initial-advertise-peer-urls "$2" &>"$cluster_directory/etcd.log" &
  wait_for_log_line $! "$cluster_directory/etcd.log" "ready to serve client requests"
}

# run_local_cluster [PORT]: the nodes use PORT to PORT+2, and etcd uses PORT+3 and PORT+4.
run_local_cluster() {
  local first_port=${1:-7001} index log node_pids=()
  if (($# > 1)) || [[ ! $first_port =~ ^[1-9][0-9]{0,4}$ ]] || ((first_port > 65531)); then
    exit_with_error "PORT must be the first of five free ports, such as 7001, not '$*'"
  fi
  local etcd_url=http://127.0.0.1:$((first_port + 3))
  cluster_directory=$(mktemp -d -t troupe-cluster.XXXXXX)
  trap stop_local_cluster EXIT
  trap 'exit 0' INT TERM

  start_etcd "$etcd_url" "http://127.0.0.1:$((first_port + 4))"
  for index in 0 1 2; do
    log=$cluster_directory/node-$((first_port + index)).log
    "$root/build/troupe-server" --bind 127.0.0.1 --port $((first_port + index)) --http-port auto \
      --dir "${log%.log}" --etcd "$etcd_url" --shard main &>"$log" &
    node_pids+=($!)
    wait_for_log_line $! "$log" "ready to accept connections"
  done
  for index in 0 1 2; do
    log=$cluster_directory/node-$((first_port + index)).log
    wait_for_log_line "${node_pids[index]}" "$log" "3 nodes are in sync"
    echo "Node 127.0.0.1:$((first_port + index)) is process ${node_pids[index]}," \
      "with its dashboard at $(sed -n 's/.*The dashboard is at //p' "$log")"
  done
  cat <<TEXT

The nodes form the group "main", with etcd at $etcd_url. Each also acts as a Sentinel.

  build/troupe cluster status --port $first_port
  redis-cli -p $first_port SENTINEL GET-MASTER-ADDR-BY-NAME main

Kill the leader's process to see a failover. Data and logs are in $cluster_directory.
Ctrl-C stops everything and removes that directory.
TEXT
  wait
}
