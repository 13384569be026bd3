"""Options and start-up code shared by the benchmark commands."""

import argparse
import os
import resource
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.servers import ServerKind


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_options(parser: argparse.ArgumentParser, seconds: float) -> None:
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="the build directory")
    add("--peers", type=Path, help="directory of peers and frameworks (default: skip)")
    add("--troupe", type=Path, help="server binary (default: BUILD/troupe-server)")
    add("--data", type=Path, help="parent of the data directories (default: BUILD)")
    add(
        "--rounds",
        type=parse_positive_int,
        default=3,
        help="rounds per measurement (3)",
    )
    add("--seconds", type=float, default=seconds, help=f"round duration ({seconds})")


def locate_programs(arguments: argparse.Namespace) -> dict[ServerKind, Path]:
    troupe = arguments.troupe or arguments.build / "troupe-server"
    programs = {
        ServerKind.TROUPE: troupe,
        ServerKind.ALL_LIVE: troupe,
        ServerKind.PLAIN: troupe,
        ServerKind.RESP: troupe,
        ServerKind.CANNED: arguments.build / "troupe-canned",
    }
    if arguments.peers:
        programs[ServerKind.REDIS] = arguments.peers / "redis8/bin/redis-server"
        programs[ServerKind.VALKEY] = arguments.peers / "valkey/bin/valkey-server"
        programs[ServerKind.NATS] = arguments.peers / "nats/bin/nats-server"
        programs[ServerKind.JETSTREAM] = programs[ServerKind.NATS]
        programs[ServerKind.BEANSTALKD] = arguments.peers / "beanstalkd/bin/beanstalkd"
    return {kind: path.absolute() for kind, path in programs.items()}


def create_environment(
    arguments: argparse.Namespace, shrink: int = 1
) -> BenchEnvironment:
    """Pins this process and the load generator to one core; servers get another."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchError(
            f"2 cores are required (server and load generator), found {len(cores)}"
        )
    os.sched_setaffinity(0, {cores[0]})
    _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
    return BenchEnvironment(
        build=arguments.build.absolute(),
        data=(arguments.data or arguments.build).absolute(),
        server_core=cores[1],
        rounds=arguments.rounds,
        seconds=arguments.seconds,
        shrink=shrink,
        peers=(arguments.peers or Path()).absolute(),
    )


def run_main(main: Callable[[], int]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the servers too.
    try:
        sys.exit(main())
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
