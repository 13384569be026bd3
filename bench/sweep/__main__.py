"""Benchmarks every command on Troupe, Redis and Valkey, and ranks the ratios."""

import argparse
import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from bench.harness import cli, servers
from bench.harness.client import Client
from bench.harness.environment import BenchEnvironment, BenchError
from bench.harness.report import describe_environment
from bench.harness.rows import REDIS_PEERS
from bench.harness.servers import Server, ServerKind, Storage
from bench.sweep import report
from bench.sweep.command_table import CommandTable
from bench.sweep.data import DATA_SETS, LIBRARY, SCRIPT, DataSet
from bench.sweep.timing import INTERFACES, RESP_ONLY, CaseResult, measure_case


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.sweep", description=__doc__)
    cli.add_options(parser, seconds=0.015)
    add = parser.add_argument
    add("--only", default="", help="a regex for 'DATA SET: CASE'")
    add("--resp", action="store_true", help="skip MessagePack and Lua")
    add("--worst", type=int, default=30, help="number of worst cases to list (30)")
    add("--chart", type=Path, help="output path of the chart, such as sweep.png")
    return parser.parse_args()


def load_data_set(server: Server, data: DataSet, environment: BenchEnvironment) -> None:
    with closing(Client(server)) as client:
        client.call(f"SCRIPT LOAD {json.dumps(SCRIPT)}")
        client.call(f"FUNCTION LOAD {json.dumps(LIBRARY)}")
    for load in data.make_fill_loads():
        load.run(server, environment)


def measure_data_set(
    data: DataSet,
    programs: Mapping[ServerKind, Path],
    environment: BenchEnvironment,
    arguments: argparse.Namespace,
) -> Iterator[CaseResult | BenchError]:
    cases = [
        case
        for case in data.get_cases()
        if re.search(arguments.only, f"{data.name}: {case}")
    ]
    if not cases:
        return
    peers = [peer for peer in REDIS_PEERS if peer in programs and data.has_peers]
    with ExitStack() as stack:
        running_servers = [
            stack.enter_context(
                servers.run_server(kind, programs[kind], Storage.NONE, environment)
            )
            for kind in (ServerKind.TROUPE, *peers)
        ]
        table = CommandTable(running_servers[0].port)
        for server in running_servers:
            load_data_set(server, data, environment)
        for case in cases:
            usable = (True, not RESP_ONLY.match(case), table.can_run_in_script(case))
            interfaces = [
                interface
                for interface, is_usable in zip(INTERFACES, usable)
                if is_usable
            ]
            try:
                yield from measure_case(
                    case,
                    data,
                    interfaces[: 1 if arguments.resp else None],
                    running_servers,
                    environment,
                )
            except BenchError as error:
                yield BenchError(f"{data.name}: {case}: {error}")


def main() -> int:
    arguments = parse_arguments()
    programs = cli.locate_programs(arguments)
    environment = cli.create_environment(arguments)
    results, failed = [], False
    for data in DATA_SETS:
        for result in measure_data_set(data, programs, environment, arguments):
            if isinstance(result, CaseResult):
                results.append(result)
                print(*report.format_cells(result), sep="\t", file=sys.stderr)
            else:
                failed = True
                print("FAILED", result, file=sys.stderr)
    peer_programs = {kind: programs[kind] for kind in REDIS_PEERS if kind in programs}
    print(describe_environment(environment, peer_programs), end="\n\n")
    print(
        report.format_summary(results),
        report.format_worst_cases(results, arguments.worst),
        sep="\n\n",
    )
    if arguments.chart:
        report.draw_chart(results, arguments.chart)
    return 1 if failed else 0


if __name__ == "__main__":
    cli.run_main(main)
