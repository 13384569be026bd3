"""Benchmarks Troupe and its peers, and prints the results as Markdown tables."""

import argparse
from fnmatch import fnmatchcase

from bench.catalog import ROWS, clients, frameworks
from bench.catalog.in_memory import DIRECTORY_TARGET
from bench.harness import cli, report, runner
from bench.harness.servers import ServerKind

DIRECTORY_ROW_NAME = "directory"
ROW_NAMES = [row.name for row in ROWS] + [DIRECTORY_ROW_NAME]


def parse_row_patterns(patterns: str) -> list[str]:
    names = []
    for pattern in patterns.split(","):
        matches = [name for name in ROW_NAMES if fnmatchcase(name, pattern)]
        if not matches:
            raise argparse.ArgumentTypeError(f"no row matches '{pattern}'; see --list")
        names += matches
    return names


def parse_server_kinds(names: str) -> list[ServerKind]:
    return [ServerKind(name) for name in names.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    cli.add_options(parser, seconds=0.4)
    add = parser.add_argument
    optional_kinds = ", ".join(
        kind.value for kind in ServerKind if kind is not ServerKind.TROUPE
    )
    add(
        "--only",
        type=parse_row_patterns,
        default=ROW_NAMES,
        help="rows, such as 'get-*,hset'",
    )
    add(
        "--without",
        type=parse_server_kinds,
        default=[],
        help=f"servers to exclude: {optional_kinds}",
    )
    add(
        "--shrink",
        type=cli.parse_positive_int,
        default=1,
        help="divide all item counts by this",
    )
    add("--list", action="store_true", help="print the names of the rows")
    arguments = parser.parse_args()
    if ServerKind.TROUPE in arguments.without:
        parser.error("--without cannot include troupe")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        for row in ROWS:
            print(f"{row.name:20}{row.title}")
        print(f"{DIRECTORY_ROW_NAME:20}Keyspace directory, without network I/O")
        return 0

    all_programs = cli.locate_programs(arguments)
    programs = {
        kind: path
        for kind, path in all_programs.items()
        if kind not in arguments.without
    }
    environment = cli.create_environment(arguments, arguments.shrink)
    rows = [row for row in ROWS if row.name in arguments.only]
    if not arguments.peers:
        rows = [row for row in rows if row not in frameworks.ROWS + clients.ROWS]
    description = report.describe_environment(environment, programs)
    results = runner.run_rows(rows, programs, environment)
    if DIRECTORY_ROW_NAME in arguments.only:
        results += runner.run_directory_benchmark(environment, DIRECTORY_TARGET)
    print(description, report.format_results(results), sep="\n\n")
    if environment.shrink == 1 and any(result.targets for result in results):
        print(f"\n{report.format_targets(results)}")
    return 1 if any(result.failed for result in results) else 0


if __name__ == "__main__":
    cli.run_main(main)
