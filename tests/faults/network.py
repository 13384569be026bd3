"""Hosts in network namespaces, connected by a bridge in another. Requires root.

The machine's own network is not modified, and the hosts have no external route.
"""

import ctypes
import os
import subprocess
from contextlib import ExitStack, contextmanager

SUBNET = "10.0.0"
UNUSED_MAC_ADDRESS = "02:00:00:00:00:00"  # Not assigned to any host.


def _run_ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


def _set_namespace(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), f"cannot enter {namespace.name}")


class Host:
    def __init__(self, namespace, address):
        self.namespace = namespace
        self.address = address

    def run_ip(self, arguments):
        _run_ip(f"-netns {self.namespace} {arguments}")

    @contextmanager
    def enter_namespace(self):
        """Moves this thread, and what it creates, into the host's namespace."""
        with open("/proc/thread-self/ns/net") as original:
            with open(f"/run/netns/{self.namespace}") as target:
                _set_namespace(target)
            try:
                yield
            finally:
                _set_namespace(original)

    @contextmanager
    def drop_packets_to(self, other):
        """Silently drops packets to `other`. The reverse direction is unaffected."""
        self.run_ip(
            f"neighbour replace {other.address} lladdr {UNUSED_MAC_ADDRESS} dev eth0"
        )
        try:
            yield
        finally:
            self.run_ip(f"neighbour replace {other.address} nud none dev eth0")


class Network(ExitStack):
    """Clients must run on `hub`, which can always reach every host."""

    def __init__(self):
        super().__init__()
        self._host_count = 0

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.hub = self._create_host()
            self.hub.run_ip("link add name eth0 type bridge")
            self._configure_interfaces(self.hub)
            on_failure.pop_all()
        return self

    def add_host(self):
        host = self._create_host()
        port = f"port{self._host_count}"
        self.hub.run_ip(
            f"link add {port} type veth peer name eth0 netns {host.namespace}"
        )
        self.hub.run_ip(f"link set {port} master eth0 up")
        self._configure_interfaces(host)
        return host

    def _create_host(self):
        self._host_count += 1
        name = f"troupe-faults-{os.getpid()}-{self._host_count}"
        _run_ip(f"netns add {name}")
        self.callback(_run_ip, f"netns delete {name}")
        return Host(name, f"{SUBNET}.{self._host_count}")

    def _configure_interfaces(self, host):
        host.run_ip(f"address add {host.address}/24 dev eth0")
        # A bridge would otherwise change its MAC address as ports are added.
        host.run_ip(
            f"link set eth0 address {UNUSED_MAC_ADDRESS[:-2]}{self._host_count:02x} up"
        )
        host.run_ip("link set lo up")
