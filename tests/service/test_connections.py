import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import httpx
import pytest

from tests.servers import Gate, toy_server
from tests.toys import ToyEncoder, picture

HALF_A_HEAD = b"GET /healthz HTTP/1.1\r\nHost:"
HALF_A_BODY = b"POST /caption HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf"


def connect(port, sent=b""):
    connection = socket.create_connection(("127.0.0.1", port), timeout=20)
    connection.sendall(sent)
    return connection


def status_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        response.read()
    return response.status


def until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while chunk := connection.recv(4096):
            received += chunk
    return received


def test_a_connection_that_sends_no_whole_head_is_closed_but_an_idle_one_is_kept():
    whole = HALF_A_HEAD + b" x\r\n\r\n"
    with toy_server(upload_timeout=0.3) as running, connect(running.server.port, whole) as idle:
        assert status_on(idle) == 200
        for sent in (b"", HALF_A_HEAD):
            with connect(running.server.port, sent) as silent:
                assert until_closed(silent) == b""
        with connect(running.server.grpc_port) as silent:
            assert len(until_closed(silent)) < 500  # Only the server's half of the HTTP/2 handshake.
        idle.sendall(whole)
        assert status_on(idle) == 200
        idle.sendall(HALF_A_HEAD)
        assert until_closed(idle) == b""


@pytest.mark.parametrize("sent", [b"", HALF_A_HEAD, HALF_A_BODY], ids=["silent", "head", "body"])
def test_past_the_bound_the_quietest_make_room_and_it_is_logged_once(sent, caplog):
    gate = Gate()
    with (
        toy_server(ToyEncoder(gate), max_connections=8) as running,
        ThreadPoolExecutor() as pool,
        ExitStack() as stack,
    ):
        accepted = pool.submit(running.http.post, "/caption?max_tokens=2", content=picture())
        assert gate.entered.wait(30)
        crowd = [stack.enter_context(connect(running.server.port, sent)) for _ in range(40)]
        assert httpx.get(f"{running.url}/healthz").is_success
        assert until_closed(crowd[0]) == b""
        gate.opened.set()
        assert accepted.result().is_success
    assert ["--max-connections" in record.getMessage() for record in caplog.records] == [True]
