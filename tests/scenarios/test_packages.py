"""Each package installs outside the checkout, and runs its example there."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scenarios.support.examples import check_mail_example
from tests.scenarios.support.server import ROOT


def run_command(*command, directory):
    return subprocess.run(
        command, cwd=directory, check=True, stdout=subprocess.PIPE
    ).stdout


@pytest.fixture
def repository(tmp_path):
    """A git repository with the files of the working tree."""
    copy = tmp_path / "repository"
    names = run_command(
        "git", "ls-files", "-z", "-co", "--exclude-standard", directory=ROOT
    )
    for name in map(Path, names.decode().split("\0")):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for git_args in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
        run_command("git", *git_args, directory=copy)
    return copy


@pytest.fixture
def app_directory(tmp_path):
    (tmp_path / "app").mkdir()
    return tmp_path / "app"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_python_package_installs(server, repository, app_directory, source):
    package = repository / "clients/python"
    if source == "wheel":  # The wheel is built from the source distribution.
        run_command(sys.executable, "-m", "build", "--no-isolation", directory=package)
        [requirement] = package.glob("dist/*.whl")
    else:
        requirement = f"git+{repository.as_uri()}#subdirectory=clients/python"
    # pip, setuptools and msgpack are the system's, so that this needs no network.
    venv = ["--system-site-packages", "--without-pip", "venv"]
    run_command(sys.executable, "-m", "venv", *venv, directory=app_directory)
    python = app_directory / "venv/bin/python"
    offline_options = ["--no-index", "--no-build-isolation"]
    run_command(
        python,
        "-m",
        "pip",
        "install",
        *offline_options,
        requirement,
        directory=app_directory,
    )
    shutil.copy(package / "examples/mail.py", app_directory)
    shutil.rmtree(repository)

    check_mail_example(server, [python, "-I", "mail.py"], directory=app_directory)
    assert list(app_directory.glob("venv/lib/*/site-packages/troupe/py.typed"))


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_the_node_package_installs(server, repository, app_directory, source):
    if source == "tarball":
        run_command("npm", "ci", "--no-audit", directory=repository)
        run_command("npm", "pack", directory=repository)
        [requirement] = repository.glob("*.tgz")
    else:
        requirement = f"git+{repository.as_uri()}"
    (app_directory / "package.json").write_text("{}")
    run_command("npm", "install", "--no-audit", requirement, directory=app_directory)
    shutil.copy(repository / "clients/node/examples/mail.mjs", app_directory)
    shutil.copy(repository / "clients/node/tests/usage.mts", app_directory)
    shutil.rmtree(repository)

    check_mail_example(server, ["node", "mail.mjs"], directory=app_directory)
    run_command(
        "node",
        "--eval",
        "new (require('troupe-client').Client)()",
        directory=app_directory,
    )
    types = ["--typeRoots", ROOT / "node_modules/@types", "--types", "node"]
    options = ["--noEmit", "--strict", "--module", "nodenext", "--target", "esnext"]
    run_command(
        ROOT / "node_modules/.bin/tsc",
        *options,
        *types,
        "usage.mts",
        directory=app_directory,
    )
