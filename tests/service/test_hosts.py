import socket

import pytest
from pydantic import ValidationError

from tests.servers import toy_server
from tests.service.test_rest import assert_problem
from tests.toys import picture
from unicap.service.core.errors import ServiceError
from unicap.service.rest.hosts import HostCheck
from unicap.service.server import run_loop
from unicap.service.settings import Settings

FOREIGN = {"Host": "other.example:8000"}


def answers(name, bound="127.0.0.1", **settings):
    scope = {"type": "http", "headers": [(b"host", name.encode())]}
    try:
        run_loop(HostCheck(Settings(**settings), bound)(scope, None))
    except ServiceError:
        return False
    return True


def test_by_default_a_foreign_name_gets_only_the_probes_and_is_told_the_cure():
    with toy_server(root_path="/unicap") as running:
        http = running.http
        for path in ("/", "/unicap/", "/model", "/metrics", "/docs", "/openapi.json", "/nowhere"):
            assert_problem(http.get(path, headers=FOREIGN), 400, "unknown_host", "--allowed-hosts")
        refused = http.post("/caption", content=picture(), headers=FOREIGN)
        assert_problem(refused, 400, "unknown_host", "other.example")
        assert http.get("/v1/models", headers=FOREIGN).json()["error"]["code"] == "unknown_host"
        for path in ("/healthz", "/readyz", "/unicap/readyz"):
            assert http.get(path, headers=FOREIGN).is_success
        with socket.create_connection(("127.0.0.1", running.server.port)) as plain:
            plain.sendall(b"GET /model HTTP/1.0\r\n\r\n")  # No browser leaves Host out.
            assert b" 200 " in plain.recv(20)


@pytest.mark.parametrize("port", ["", ":8000"])
@pytest.mark.parametrize("bound", ["127.0.0.1", "127.0.1.1", "::1"])
def test_loopback_knows_its_own_names_and_addresses(bound, port):
    for host in ("localhost", "app.localhost", "127.0.0.1", "[::1]", "10.1.2.3", "host.docker.internal"):
        assert answers(host + port, bound)
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "notlocalhost"):
        assert not answers(host + port, bound)
    assert answers("laptop" + port, bound, host="laptop")


@pytest.mark.parametrize("server", [{"bound": "0.0.0.0"}, {"bound": "::"}, {"api_key": "key"}])
def test_on_the_network_or_with_a_key_names_are_checked_only_if_some_are_given(server):
    assert answers("unicap.default.svc:8000", **server)
    listed = server | {"allowed_hosts": "Photos.example:443, *.svc,::1,"}
    for host in ("photos.example", "unicap.default.svc:8000", "localhost", "10.1.2.3:8000"):
        assert answers(host, **listed)
    assert not answers("other.example", **listed)


def test_the_setting_takes_a_star_and_refuses_what_is_no_name(monkeypatch):
    monkeypatch.setenv("UNICAP_ALLOWED_HOSTS", "gateway,*")
    assert answers("other.example")
    for hosts in ("https://photos.example", "photos.*", "*example"):
        with pytest.raises(ValidationError, match="bare name"):
            Settings(allowed_hosts=hosts)
