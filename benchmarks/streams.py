"""Many requests at once, from a client too cheap to be what falls behind."""

import io
import json
import selectors
import socket
import statistics
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from itertools import pairwise
from multiprocessing import get_context
from multiprocessing.connection import Connection
from types import SimpleNamespace

from attrs import frozen

from .harness import PATIENCE, Http, now, timed

POLL_INTERVAL = 0.02


@frozen
class Answer:
    status: int
    body: bytes
    seconds: float
    """From the first request of them all, until the end of this one."""
    pause: float
    """The longest wait between two of its pieces, once the text has begun."""


def post_together(http: Http, requests: Iterable[tuple[str, object]]) -> list[Answer]:
    """Each is a path and a body."""
    began, answers = now(), []
    with ExitStack() as opened, selectors.DefaultSelector() as selector:
        for path, body in requests:
            client = opened.enter_context(socket.create_connection(("127.0.0.1", http.port)))
            client.sendall(_encode(http, path, body))
            selector.register(client, selectors.EVENT_READ, (client, bytearray(), []))
        while selector.get_map():
            if not (ready := selector.select(PATIENCE)):
                raise TimeoutError("a request was never answered")
            for key, _ in ready:
                client, received, times = key.data
                times.append(now() - began)
                received += (data := client.recv(1 << 16))
                if not data or received.endswith(b"\r\n0\r\n\r\n"):
                    selector.unregister(client)
                    answers.append((received, times))
    return [_decode(*each) for each in answers]


def _encode(http: Http, path: str, body: object) -> bytes:
    content = json.dumps(body)
    fixed = {"Host": f"127.0.0.1:{http.port}", "Accept": "text/event-stream", "Connection": "close"}
    headers = http.headers | fixed | {"Content-Length": len(content)}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", content]).encode()


def _decode(received: bytes, times: list[float]) -> Answer:
    response = HTTPResponse(SimpleNamespace(makefile=lambda mode: io.BytesIO(received)))
    response.begin()
    pauses = [later - earlier for earlier, later in pairwise(times[1:])]
    return Answer(response.status, response.read(), times[-1], max(pauses, default=0))


@contextmanager
def polling(http: Http, path: str) -> Iterator[list[float]]:
    """From another process, while the block runs. By its end the list has the milliseconds."""
    context, samples = get_context("spawn"), list[float]()
    ours, theirs = context.Pipe()
    poller = context.Process(target=_poll, args=(http.port, http.headers, path, theirs))
    poller.start()
    theirs.close()
    ours.recv()
    try:
        yield samples
    finally:
        ours.send("enough")
        samples += ours.recv()
        poller.join()


def _poll(port: int, headers: dict[str, str], path: str, owner: Connection) -> None:
    http, samples = Http(port, headers), []
    owner.send(http.get(path))
    while not owner.poll():
        samples.append(timed(lambda: http.get(path)))
        time.sleep(POLL_INTERVAL)
    owner.send(samples)


def p99(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]
