"""Server certificate verification and client certificates."""

import subprocess
import sys

import pytest

from bench.harness.process import free_port
from tests.scenarios.support.drivers import PYTHON_PATH
from tests.scenarios.support.jobs import LEASE_MS, check_spinning_job_runs_once
from tests.scenarios.support.server import TIMEOUT_SECONDS


@pytest.fixture(scope="module")
def cert_directory(tmp_path_factory):
    """Self-signed certificates, so each is its own CA."""
    directory = tmp_path_factory.mktemp("tls")
    for name, alt_name in {
        "server": "IP:127.0.0.1",
        "client": "DNS:client.invalid",
        "misnamed": "DNS:other.invalid",
    }.items():
        command = (
            "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
            f"-subj /CN={name} -addext subjectAltName={alt_name} "
            f"-keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    return directory


@pytest.fixture
def start_tls_server(start_server, cert_directory):
    def create_server(name="server", auth_clients="no"):
        port = free_port()
        server = start_server(
            *["--tls-port", port, "--tls-auth-clients", auth_clients],
            *["--tls-cert-file", cert_directory / f"{name}.pem"],
            *["--tls-key-file", cert_directory / f"{name}.key"],
            *["--tls-ca-cert-file", cert_directory / "client.pem"],
        )
        return server, f"troupes://127.0.0.1:{port}"

    return create_server


def test_jobs_run_over_tls_and_across_a_restart(
    connect, start_tls_server, cert_directory
):
    server, url = start_tls_server()
    client = connect(f"{url}?ca={cert_directory}/server.pem")
    assert client.call("ECHO", b"x" * 1_000_000) == b"x" * 1_000_000
    client.start_worker()
    server.kill()
    server.start()
    assert server.wait_for_job(client.add_job("echo safe"))["result"] == "safe"


def test_renewal_uses_the_clients_certificate_and_user(
    connect, start_tls_server, cert_directory
):
    server, url = start_tls_server(auth_clients="yes")
    server.call("ACL", "SETUSER", "worker", "on", ">secret", "~*", "+@all")
    server.call("ACL", "SETUSER", "default", "-job.touch")
    url = url.replace("://", "://worker:secret@") + f"?ca={cert_directory}/server.pem"
    client = connect(
        f"{url}&cert={cert_directory}/client.pem&key={cert_directory}/client.key"
    )
    client.start_worker()
    check_spinning_job_runs_once(client, server)


def test_a_certificate_from_an_unknown_ca_is_rejected(connect, start_tls_server):
    client = connect(start_tls_server()[1])
    assert client.get_error_code(client.send("PING")) == "connection"


def test_a_certificate_for_another_name_is_rejected(
    connect, start_tls_server, cert_directory
):
    client = connect(
        f"{start_tls_server('misnamed')[1]}?ca={cert_directory}/misnamed.pem"
    )
    assert client.get_error_code(client.send("PING")) == "connection"


def test_a_client_can_present_a_certificate(connect, start_tls_server, cert_directory):
    url = f"{start_tls_server(auth_clients='yes')[1]}?ca={cert_directory}/server.pem"
    client = connect(
        f"{url}&cert={cert_directory}/client.pem&key={cert_directory}/client.key"
    )
    assert client.call("PING") == "PONG"
    anonymous_client = connect(url)
    assert (
        anonymous_client.get_error_code(anonymous_client.send("PING")) == "connection"
    )


def test_python_renews_with_an_ssl_context_while_the_gil_is_held(
    start_tls_server, cert_directory
):
    server, url = start_tls_server(auth_clients="yes")
    job = server.call("JOB.ADD", "q", "x", "LEASE", LEASE_MS)
    program = f"""
import ctypes, ssl, troupe

def hold_gil(job):
    ctypes.PyDLL(None).usleep({2 * LEASE_MS * 1000})
    worker.stop()

context = ssl.create_default_context(cafile="server.pem")
context.load_cert_chain("client.pem", "client.key")
worker = troupe.Worker(troupe.Client("{url}", tls=context), "q", hold_gil)
worker.run()
"""
    command = [sys.executable, "-c", program]
    subprocess.run(
        command,
        cwd=cert_directory,
        env=PYTHON_PATH,
        check=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert (server.get_job(job)["state"], server.get_job(job)["lost"]) == ("done", 0)
