"""Readers of a session's events, and of the daemon's."""

import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
import trio
from trio_websocket import wrap_client_stream

from roost.supervisor import open_helpers

from .waiting import DEADLINE

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "A" * 22 + "==",
    "Sec-WebSocket-Version": "13",
}


class Feed:
    def __init__(self, response):
        assert response.status_code == 200, response.read()
        self.session_id = response.headers.get("X-Rho-Session-ID")
        self.ids = []
        self._events = iter(httpx2.EventSource(response, max_event_size=None))

    def __iter__(self):
        return self

    def __next__(self):
        while not (event := next(self._events)).data:
            pass
        self.ids.append(event.id)
        assert event.json()["type"] == event.event
        return event.json()

    def until(self, kind):
        """Up to and with the next event of that type."""
        events = [next(self)]
        while events[-1]["type"] != kind:
            events.append(next(self))
        return events


@contextmanager
def follow(daemon, session_id, last_id=None, **headers):
    headers |= {"Last-Event-ID": last_id} if last_id else {}
    with daemon.http.stream(
        "GET", f"/v1/sessions/{session_id}/events", headers=headers
    ) as response:
        yield Feed(response)


@contextmanager
def converse(daemon, prompt, **fields):
    body = {"prompt": prompt, "events": True, **fields}
    with daemon.http.stream("POST", "/v1/chat", json=body) as response:
        yield Feed(response)


def types(events):
    return [event["type"] for event in events]


def text_in(events):
    return "".join(event["text"] for event in events if event["type"] == "text")


class Changes:
    def __init__(self, socket):
        self.socket = socket

    async def next(self):
        with trio.fail_after(DEADLINE):
            return json.loads(await self.socket.get_message())

    async def row(self, name, **expected):
        """The next row of that list that has these values."""
        with trio.fail_after(DEADLINE):
            while True:
                message = await self.next()
                for row in message.get(name, []) if message["type"] != "vitals" else []:
                    if expected.items() <= row.items():
                        return row

    async def removal(self, name):
        with trio.fail_after(DEADLINE):
            while not (ids := (await self.next()).get("removed", {}).get(name)):
                pass
            return ids


@asynccontextmanager
async def watch(daemon, query="", headers=None, *, trust=None, **options):
    """With `trust`, on the TLS port."""
    port = httpx2.URL(daemon.discovery["tls_url" if trust else "url"]).port
    options["extra_headers"] = [
        *({"X-API-Key": daemon.key} if headers is None else headers).items()
    ]
    async with await trio.open_tcp_stream("127.0.0.1", port) as plain, open_helpers() as helpers:
        stream = trio.SSLStream(plain, trust, server_hostname="127.0.0.1") if trust else plain
        yield Changes(
            await wrap_client_stream(helpers, stream, "127.0.0.1", f"/v1/events{query}", **options)
        )
