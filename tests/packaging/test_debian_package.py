"""Tests that the Debian package and `cmake --install` are relocatable."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from bench.harness.process import LOOPBACK, Process, free_port
from tests.scenarios.support.server import BUILD, TIMEOUT_SECONDS


def run_command(*command, directory="/"):
    return subprocess.check_output(
        command, cwd=directory, text=True, timeout=5 * TIMEOUT_SECONDS
    )


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("package")
    run_command("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    [package_path] = directory.glob("troupe_*.deb")
    return package_path


@pytest.fixture(scope="module")
def root(package):
    run_command("dpkg-deb", "--raw-extract", package, package.parent / "root")
    return package.parent / "root"


def get_service_command(root):
    """Returns the unit's ExecStart command, with absolute paths prefixed by `root`."""
    unit = (root / "lib/systemd/system/troupe.service").read_text()
    line = unit.split("\nExecStart=")[1].split("\n")[0]
    return [f"{root}{arg}" if arg[0] == "/" else arg for arg in shlex.split(line)]


def test_the_packaged_service_persists_and_runs_a_job(root, tmp_path):
    port = free_port()
    overrides = ["--port", str(port), "--dir", str(tmp_path / "data")]
    server = Process([*get_service_command(root), *overrides], tmp_path, port)

    def run_cli(*args):
        url = f"troupe://{LOOPBACK}:{port}"
        return run_command(
            root / "usr/bin/troupe", "--url", url, *args, directory=tmp_path
        )

    try:
        server.start()
        run_cli("add", "shout", "hello", "--id", "first")
        server.kill()
        server.start()
        run_cli("work", "shout", "--max-jobs", "1", "--", "tr", "a-z", "A-Z")
        assert "HELLO" in run_cli("jobs", "shout", "first")
    finally:
        server.kill()


def test_the_package_includes_documentation_and_declares_dependencies(package, root):
    for page in ("troupe", "troupe-server"):
        assert (root / f"usr/share/man/man1/{page}.1.gz").is_file()
    assert (root / "usr/share/doc/troupe/operating.md").is_file()
    for configuration in (root / "DEBIAN/conffiles").read_text().split():
        assert Path(f"{root}{configuration}").is_file()
    assert "libcaf-core" in run_command("dpkg-deb", "--field", package, "Depends")


@pytest.mark.parametrize("program", ["troupe", "troupe-server"])
def test_a_packaged_program_needs_only_debian_and_the_package(root, program):
    loader = ["/lib64/ld-linux-x86-64.so.2", "--inhibit-cache"]
    assert "Usage" in run_command(*loader, root / "usr/bin" / program, "--help")


def test_every_example_in_the_configuration_is_an_option(root):
    usage = run_command(root / "usr/bin/troupe-server", "--help")
    options = re.findall(r"^  --([a-z-]+)", usage, re.MULTILINE)
    lines = (root / "etc/troupe/troupe.conf").read_text().splitlines()
    examples = [
        line.split()[1]
        for line in lines
        if line.startswith("# ") and line[2].islower() and len(line.split()) == 3
    ]
    assert "http-port" in examples
    assert [name for name in examples if name not in options] == []


def test_cmake_installs_only_under_its_prefix(tmp_path):
    output = run_command("cmake", "--install", BUILD, "--prefix", tmp_path)
    paths = [
        line.split(": ")[1] for line in output.splitlines() if "Installing:" in line
    ]
    assert [path for path in paths if not Path(path).is_relative_to(tmp_path)] == []
    for program in ("troupe", "troupe-server"):
        assert "Usage" in run_command(tmp_path / "bin" / program, "--help")
