"""Measures the CPU cost of the dashboard and of metrics scrapes."""

import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection

from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.process import LOOPBACK
from bench.harness.rows import Measurement, Sample, Unit
from bench.harness.servers import Server

DURATION_SECONDS = 5
# The requests that the Queues page sends each second when sorted by a metric, and one
# scrape.
REQUESTS = (
    ("POST", "/api/commands", "INFO\nACL WHOAMI"),
    ("POST", "/api/queues", "50 MATCH * BY ready"),
    ("GET", "/metrics", None),
)


@dataclass(frozen=True)
class MonitoringCpu(Measurement):
    """CPU utilization caused by an open dashboard and one scrape per second. Measured
    on an idle server, because it is below the variance of runs under load."""

    unit = Unit.PERCENT

    def measure(self, server: Server, environment: BenchEnvironment) -> Sample:
        with closing(Client(server)) as client:
            port = int(client.call("CONFIG GET http-port")[1])
        with closing(HTTPConnection(LOOPBACK, port)) as connection:
            _send_requests(connection)
            cpu_before = server.get_cpu_seconds()
            for _ in range(DURATION_SECONDS):
                time.sleep(1)
                _send_requests(connection)
            return Sample(
                100 * (server.get_cpu_seconds() - cpu_before) / DURATION_SECONDS
            )


def _send_requests(connection: HTTPConnection) -> None:
    for method, path, body in REQUESTS:
        connection.request(method, path, body, {"Troupe-Database": "0"})
        response = connection.getresponse()
        text = response.read()
        if response.status != 200:
            raise BenchError(f"{path} returned status {response.status}: {text!r}")
