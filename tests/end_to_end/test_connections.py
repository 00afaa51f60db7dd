"""One client's behaviour costs no other client anything."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import psutil

from tests.support.daemon import with_model
from tests.support.model import say, script
from tests.support.waiting import until


def test_a_client_that_never_reads_holds_up_neither_its_turn_nor_shutdown(daemon, model):
    daemon.start(with_model(model))
    body = json.dumps({"prompt": script([say("x" * 8000, times=1000)])}).encode()
    head = daemon.request_head(
        "POST", "/v1/chat", Accept="text/event-stream", Content_Length=len(body)
    )
    with daemon.connect() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.sendall(head + body)
        until(lambda: [session for session in daemon.get("/v1/sessions") if session["turns"]])
        assert daemon.chat("hi")["response"] == "You said: hi"
        daemon.stop()


def test_clients_that_leave_give_their_descriptors_back(roost):
    process = psutil.Process(roost.process.pid)
    before = process.num_fds()
    for number in range(100):
        with roost.connect() as client:
            if number % 2:
                client.sendall(roost.request_head("GET", "/v1/health"))
                assert client.recv(4096).startswith(b"HTTP/1.1 200")
    until(lambda: process.num_fds() <= before)


def test_a_connection_is_closed_when_the_client_asks(roost):
    for _ in range(50):
        with roost.connect() as client, client.makefile("rb") as incoming:
            client.sendall(roost.request_head("GET", "/v1/health", Connection="close"))
            assert incoming.read().endswith(b"}\n")


def test_an_error_in_one_connection_leaves_a_stream_running(daemon, model):
    held, release = model.gate()
    with daemon.start(with_model(model)).stream(script([say("before"), held])) as stream:
        with daemon.connect() as client:
            # Hypercorn does not expect an upgrade whose settings it cannot decode.
            upgrade = {"Upgrade": "h2c", "Connection": "Upgrade", "HTTP2_Settings": "a"}
            client.sendall(daemon.request_head("GET", "/v1/health", **upgrade))
            until(lambda: "a connection failed" in daemon.output.read_text())
        release()
        assert stream.stop_reason() == "completed"
    daemon.output.write_text("")


def test_one_connection_serves_any_number_of_requests(daemon):
    with closing(HTTPConnection("127.0.0.1", daemon.start().http.base_url.port)) as connection:
        for _ in range(1001):
            connection.request("GET", "/v1/health")
            with connection.getresponse() as response:
                assert (response.will_close, b"ok" in response.read()) == (False, True)
