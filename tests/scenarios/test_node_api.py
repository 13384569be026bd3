"""Features specific to the Node package."""

import os
import subprocess
from contextlib import closing

import pytest

from bench.harness.process import LOOPBACK, free_port
from tests.scenarios.support.drivers import Driver
from tests.scenarios.support.examples import check_mail_example
from tests.scenarios.support.server import ROOT, TIMEOUT_SECONDS

PACKAGE = ROOT / "clients/node"
TEST_FILES = sorted(path.name for path in PACKAGE.glob("tests/*.test.mjs"))


def test_the_example_runs_and_is_in_the_readme(server):
    example = PACKAGE / "examples/mail.mjs"
    check_mail_example(server, ["node", example])
    assert example.read_text() in (PACKAGE / "README.md").read_text()


@pytest.mark.parametrize("file_name", TEST_FILES)
def test_the_tests_in_javascript_pass(server, file_name):
    subprocess.run(
        ["node", PACKAGE / "tests" / file_name],
        env={**os.environ, "TROUPE_URL": server.url},
        check=True,
        timeout=TIMEOUT_SECONDS * 2,
    )


@pytest.mark.parametrize("option", ["ca", "secureContext"])
def test_leases_are_renewed_with_tls_options(start_server, tmp_path, option):
    command = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
        f"-subj /CN=server -addext subjectAltName=IP:{LOOPBACK} "
        "-keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    port, certificate = free_port(), tmp_path / "cert.pem"
    server = start_server(
        *["--tls-port", port, "--tls-auth-clients", "no"],
        *["--tls-cert-file", certificate, "--tls-key-file", tmp_path / "key.pem"],
    )
    url = f"troupes://{LOOPBACK}:{port}"
    worker = subprocess.run(
        ["node", PACKAGE / "tests/tls-worker.mjs", url, certificate, option],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert worker.returncode == 0, worker.stderr
    job = server.get_job("job")
    assert (job["state"], job["lost"]) == ("done", 0)
    has_warned = "the renewal thread cannot start" in worker.stderr
    assert has_warned == (option == "secureContext")


@pytest.mark.etcd
def test_calls_that_would_reach_the_wrong_shards_are_usage_errors(
    etcd_fixture, cleanup
):
    shards = etcd_fixture.start_shards(size=1, options=["--min-copies", 1])
    client = cleanup.enter_context(closing(Driver("node", shards[0].url)))
    assert (
        client.get_error_code(client.send_request("call_each", command=["INCR", "a"]))
        == "usage"
    )
    assert client.call("GET", "a") is None

    for shard in shards:
        rules = ["on", ">secret", "~*", "+@all", "-command"]
        shard.get_leader().call("ACL", "SETUSER", "restricted", *rules)
    url = f"troupe://restricted:secret@{shards[0].get_leader().address}"
    restricted_client = cleanup.enter_context(closing(Driver("node", url)))
    assert restricted_client.get_error_code(restricted_client.send("DBSIZE")) == "usage"
