"""The OpenTool port, used with the habits of OpenTool's own client and with no credential."""

import json
import re
import uuid
from contextlib import contextmanager, suppress

import httpx2

from .archives import UNRULY, write_archive
from .waiting import DEADLINE, until

# That client finds frames with a pattern like this, so any other spelling is lost on it.
FRAME = re.compile(r"event:([a-z.]+)\ndata:(\{[ -~]*\})")


def unruly(*options, **settings):
    """A table for the configuration."""
    command = [*UNRULY, *map(str, options)]
    return {"protocol": "opentool", "command": command, "stop_grace": 0.5, **settings}


def succeeded(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response):
    error = response.json()["error"]
    assert isinstance(error["retryable"], bool)
    return response.status_code, error["code"], error["message"]


class Events:
    """Frames as (name, payload). Comments are kept apart."""

    def __init__(self, response):
        assert response.status_code == 200, response.read()
        assert response.headers["Content-Type"] == "text/event-stream"
        self.comments = []
        self.broken_off = False
        self._frames = self._read(response)

    def __iter__(self):
        return self._frames

    def __next__(self):
        return next(self._frames)

    def until(self, condition):
        return next(frame for frame in self if condition(*frame))

    def _read(self, response):
        buffered = ""
        self.broken_off = True
        with suppress(httpx2.RemoteProtocolError):
            for text in response.iter_text():
                *frames, buffered = (buffered + text).split("\n\n")
                for frame in frames:
                    if frame.startswith(":"):
                        assert "\n" not in frame
                        self.comments.append(frame[2:])
                    else:
                        name, data = FRAME.fullmatch(frame).groups()
                        yield name, json.loads(data)
            self.broken_off = False
        assert not buffered


class OpenTool:
    def __init__(self, url, daemon_key):
        self.keyed = {"x-opentool-api-key": daemon_key}
        self.http = httpx2.Client(
            base_url=url,
            headers={"Content-Type": "application/json"},
            timeout=DEADLINE,
            verify=False,
            trust_env=False,
        )

    def get(self, path, **params):
        return succeeded(self.http.get(path, params=params))

    @contextmanager
    def stream(self, path, body=None, *, method="POST", headers=None, **params):
        chunked = iter([json.dumps(body).encode()] if body is not None else [])
        headers = {"Content-Type": "text/event-stream"} | (headers or {})
        with self.http.stream(method, path, params=params, content=chunked, headers=headers) as r:
            yield Events(r)

    def frames(self, path, body=None, **params):
        with self.stream(path, body, **params) as events:
            return list(events)

    @contextmanager
    def subscribe(self, **params):
        with self.stream("/tools/events", method="GET", headers=self.keyed, **params) as events:
            assert next(events) == ("ready", {"message": "subscribed"})
            yield events

    def import_file(self, path):
        return self.http.post("/servers/import", json={"path": str(path)})

    def add_server(self, folder, files=None, **manifest):
        name = uuid.uuid4().hex
        path = write_archive(folder / f"{name}.ots", files, **{"name": name} | manifest)
        return succeeded(self.import_file(path))["id"]

    def server(self, id):
        return next((each for each in self.get("/servers/list") if each["id"] == id), None)

    def create(self, server_id, *args, **params):
        """The new tool's id, from the only place where OpenTool's client can find it."""
        body = {"args": [str(each) for each in args]} if args else None
        name, first = self.frames("/tools/create", body, serverId=server_id, **params)[0]
        assert (name, first["command"]) == ("data", "runServer"), first
        return re.fullmatch(r"Tool (\S+) listening on \S+:\d+", first["output"])[1]

    def start(self, id):
        name, last = self.frames(f"/tools/{id}/start")[-1]
        assert (name, last["command"]) == ("done", "startTool"), last

    def stop(self, id):
        assert succeeded(self.http.post(f"/tools/{id}/stop")) == {"id": id}

    def delete(self, id):
        assert succeeded(self.http.delete(f"/tools/{id}")) == {"id": id}

    def tools(self):
        response = self.http.get("/tools/listWithApiKeys?all=1", headers=self.keyed)
        return {tool["id"]: tool for tool in succeeded(response)}

    def wait_status(self, id, status):
        until(lambda: self.tools()[id]["status"] == status)

    def try_call(self, id, name, /, **arguments):
        body = {"id": "c1", "name": name, "arguments": arguments}
        return self.http.post(f"/tools/{id}/call", json=body)

    def call(self, id, name, /, **arguments):
        reply = succeeded(self.try_call(id, name, **arguments))
        assert reply["id"] == "c1"
        return reply["result"]

    def stream_call(self, id, name, /, **arguments):
        return self.stream(
            f"/tools/{id}/streamCall", {"id": "c1", "name": name, "arguments": arguments}
        )
