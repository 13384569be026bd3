"""Checks that dependencies point one way, in the server and in the clients."""

import ast
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each layer's directories, lowest first. A directory includes only those before it, and
# a file directly in the layer is above all of them.
LAYERS = {
    "store": "base containers command effects keys types jobs replay disk rdb".split(),
    "actors": "runtime metrics keyspace blocking pubsub queues handles".split(),
    "broker": (
        "config protocol net access session replication failover sharding commands web "
        "app embedding"
    ).split(),
}
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
TYPESCRIPT_IMPORT = re.compile(r'(?:from|import) "(\.[^"]+)"')

Graph = dict[str, set[str]]


def get_rank(path: Path) -> int:
    layer, directory = path.parts[:2]
    if len(path.parts) == 2:
        return len(LAYERS[layer])
    if directory not in LAYERS[layer]:
        sys.exit(
            f"{layer}/{directory} is not listed in LAYERS of {Path(__file__).name}"
        )
    return LAYERS[layer].index(directory)


def find_upward_includes(layer: str) -> Iterator[str]:
    for file in sorted((ROOT / layer).rglob("*.[ch]pp")):
        source = file.relative_to(ROOT)
        rank = get_rank(source)
        for header in map(Path, INCLUDE.findall(file.read_text())):
            if header.parts[0] == layer and get_rank(header) > rank:
                yield f"{source} includes {header}, which is in a higher directory"


def read_python_imports(source_directory: Path) -> Graph:
    files = {
        ".".join(file.relative_to(source_directory).with_suffix("").parts).removesuffix(
            ".__init__"
        ): file
        for file in source_directory.rglob("*.py")
    }
    graph: Graph = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                if node.level > 0:
                    sys.exit(f"{file}:{node.lineno}: the import must be absolute")
                for alias in node.names:
                    name = f"{node.module}.{alias.name}"
                    graph[module].add(name if name in files else str(node.module))
    return graph


def read_typescript_imports(source_directory: Path) -> Graph:
    return {
        str(file.with_suffix("")): {
            str((file.parent / name).resolve())
            for name in TYPESCRIPT_IMPORT.findall(file.read_text())
        }
        for file in source_directory.rglob("*.ts")
    }


def find_cycle(graph: Graph) -> Iterator[str]:
    if not any(imports & graph.keys() for imports in graph.values()):
        yield "no import between a client's modules was recognized"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "import cycle: " + " -> ".join(reversed(error.args[1]))


def main() -> None:
    violations = [
        *(violation for layer in LAYERS for violation in find_upward_includes(layer)),
        *find_cycle(read_python_imports(ROOT / "clients/python/src")),
        *find_cycle(read_typescript_imports(ROOT / "clients/node/src")),
    ]
    if violations:
        sys.exit("\n".join(violations))


if __name__ == "__main__":
    main()
