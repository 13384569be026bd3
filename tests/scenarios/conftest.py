"""Each test gets its own server. The tests of one file share their replica groups."""

from contextlib import ExitStack, closing

import pytest

from tests.scenarios.support.cluster import EtcdFixture
from tests.scenarios.support.drivers import CLIENTS, Driver
from tests.scenarios.support.proxy import Proxy
from tests.scenarios.support.server import Server


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_server(tmp_path, cleanup):
    def create_server(*options):
        server = Server(tmp_path, options)
        cleanup.callback(server.kill)
        server.start()
        cleanup.callback(server.stop)
        return server

    return create_server


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def proxy(server, cleanup):
    return cleanup.enter_context(closing(Proxy(server.port)))


@pytest.fixture(scope="module")
def etcd_fixture(tmp_path_factory):
    with EtcdFixture(tmp_path_factory.mktemp("cluster")) as etcd_fixture:
        yield etcd_fixture


@pytest.fixture(params=CLIENTS)
def connect(request, cleanup):
    def start_driver(url, client=request.param):
        return cleanup.enter_context(closing(Driver(client, url)))

    return start_driver


@pytest.fixture
def client(connect, server):
    return connect(server.url)


@pytest.fixture
def proxied_client(connect, proxy):
    """A client that is connected through the proxy."""
    driver = connect(proxy.url)
    driver.call("PING")
    return driver


@pytest.fixture
def release_file(tmp_path):
    """`hold` and `ignore` jobs return once this file exists."""
    return tmp_path / "release"
