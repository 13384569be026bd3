"""Compiles each source file alone, so that none depends on the unity build.

It uses Clang without code generation, and precompiles the common library headers. With
GCC and no precompiled headers the same check takes several times as long.

Usage: compile_separately.py BUILD_DIRECTORY PARTITION_COUNT PARTITION_INDEX
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY_HEADERS = (
    "bits/stdc++.h",
    "absl/container/flat_hash_map.h",
    "absl/container/flat_hash_set.h",
    "boost/asio/io_context.hpp",
    "boost/asio/ip/tcp.hpp",
    "boost/circular_buffer.hpp",
    "boost/container/small_vector.hpp",
    "boost/intrusive/list.hpp",
    "boost/intrusive/set.hpp",
    "spdlog/spdlog.h",
)
TEST_HEADER = "support/catch.hpp"
# Its flags have the definitions that the library headers need.
REFERENCE_SOURCE = ROOT / "broker/app/server.cpp"


def read_preprocessor_flags(build_directory: Path) -> dict[Path, list[str]]:
    flags_by_source = {}
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        args = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        source = Path(entry["file"])
        if not source.is_relative_to(build_directory):  # A generated file.
            prefixes = ("-D", "-I", "-isystem", "-std=")
            flags_by_source[source] = [arg for arg in args if arg.startswith(prefixes)]
    return flags_by_source


def main() -> None:
    build_directory = Path(sys.argv[1]).resolve()
    flags_by_source = read_preprocessor_flags(build_directory)
    partition_count, partition_index = map(int, sys.argv[2:])
    sources = sorted(flags_by_source)[partition_index::partition_count]
    libgcc = subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True)
    compiler = ["clang++-22", "-w", f"--gcc-install-dir={Path(libgcc).parent}"]

    def precompile_headers(name: str, headers: tuple[str, ...]) -> Path:
        header = build_directory / f"{name}.hpp"
        header.write_text("".join(f"#include <{path}>\n" for path in headers))
        flags = [*flags_by_source[REFERENCE_SOURCE], f"-I{ROOT / 'tests'}"]
        output = header.with_suffix(".pch")
        options = ["-fpch-instantiate-templates", "-o", str(output)]
        subprocess.run([*compiler, *flags, *options, str(header)], check=True)
        return output

    library_pch = precompile_headers("libraries", LIBRARY_HEADERS)
    test_pch = precompile_headers("tests", (*LIBRARY_HEADERS, TEST_HEADER))

    def compile_source(source: Path) -> bool:
        pch = test_pch if source.name.endswith("_test.cpp") else library_pch
        options = ["-fsyntax-only", "-include-pch", str(pch), str(source)]
        result = subprocess.run([*compiler, *flags_by_source[source], *options])
        return result.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as executor:
        failure_count = list(executor.map(compile_source, sources)).count(False)
    if failure_count > 0:
        sys.exit(f"{failure_count} of {len(sources)} files do not compile alone")


if __name__ == "__main__":
    main()
