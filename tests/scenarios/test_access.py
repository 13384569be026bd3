"""URLs, passwords and Unix sockets."""

from urllib.parse import quote

import pytest

PASSWORD = "p@ss/w:rd #100%+é"


@pytest.fixture
def password_server(start_server):
    return start_server("--requirepass", PASSWORD)


@pytest.mark.parametrize("prefix", ["troupe://", "redis://default"])
def test_a_password_in_the_url_is_used_on_every_connection(
    connect, password_server, prefix
):
    client = connect(
        f"{prefix}:{quote(PASSWORD, safe='')}@127.0.0.1:{password_server.port}"
    )
    job = client.add_job("echo x")
    password_server.kill()
    password_server.start()
    client.start_worker()
    assert client.call("JOB.WAIT", "q", job, 0)[b"result"] == b"x"


def test_a_wrong_password_fails_calls_immediately(connect, password_server):
    client = connect(f"troupe://:wrong@127.0.0.1:{password_server.port}")
    assert client.get_error_code(client.send("GET", "a")) == "WRONGPASS"


def test_credentials_from_an_auth_call_survive_a_reconnect(connect, password_server):
    client = connect(password_server.url)
    assert client.get_error_code(client.send("GET", "a")) == "NOAUTH"
    client.call("AUTH", PASSWORD)
    password_server.kill()
    password_server.start()
    assert client.call("GET", "a") is None


def test_command_properties_apply_after_an_auth_call(connect, password_server):
    client = connect(f"{password_server.url}?call-timeout=1000")
    client.call("AUTH", PASSWORD)
    assert client.call("BLPOP", "list", 2.2) is None


def test_a_url_can_name_a_unix_socket(connect, start_server, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "socket"
    server = start_server("--unixsocket", path)
    connect(f"unix://{path}").call("SET", "a", "here")
    assert server.call("GET", "a") == "here"
