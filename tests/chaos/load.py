"""The load on everything but sessions."""

import socket
import struct
import uuid
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.archives import LAUNCHER
from tests.support.daemon import tool
from tests.support.feeds import UPGRADE
from tests.support.graphs import graph, node
from tests.support.mcp import open_mcp_session
from tests.support.opentool import succeeded

from .client import Client, activity
from .processes import describe, trees_of
from .rig import BOOT_TOOLS, STRAY, promise

_PADDING = {"padding": "x" * 300_000}


class Caller(Client):
    @activity(3)
    def mcp_call(self):
        name, value = self.random.choice(["open", "shared"]), uuid.uuid4().hex
        with open_mcp_session(self.daemon) as session:
            self._expect_echo(session.call(f"{name}__echo", value={"v": value}), value)
            session.end()

    @activity(3)
    def opentool_call(self):
        name, value = self.random.choice(["open", "shared"]), uuid.uuid4().hex
        self._expect_echo(self.daemon.opentool.call(name, "echo", value={"v": value}), value)

    @activity(1)
    def abandoned_call(self):
        name = self.random.choice(["open", "shared"])
        with self.daemon.connect() as line:
            body = b'{"name": "answer_late", "arguments": {}}'
            path = f"/v1/tools/{name}/call"
            line.sendall(self.daemon.request_head("POST", path, Content_Length=len(body)) + body)
            self.dawdle()

    def _expect_echo(self, result, value):
        promise(value in str(result), f"sent {value}, and got {result}")


class Operator(Client):
    @activity(3)
    def start_tool(self):
        self._order(self.random.choice(["plain", "stubborn"]), "start", "running")

    @activity(4)
    def stop_tool(self):
        tool_id = self.random.choice(["plain", "stubborn"])
        pid = self.daemon.tool(tool_id)["pid"]
        tree = trees_of([pid] if pid else [])
        self._order(tool_id, "stop", "stopped")
        left = [pid for pid in self.rig.processes.pids() if trees_of([pid]) & tree]
        promise(not left, f"left running after a stop: {describe(left)}")

    @activity(3)
    def restart_tool(self):
        tool_id = self.random.choice([*BOOT_TOOLS, "shared"])
        if tool_id in BOOT_TOOLS:
            self._order(tool_id, "restart", "running")
        else:
            self.daemon.order(tool_id, "restart")

    @activity(2)
    def add_or_remove_tool(self):
        if added := self.ledger.kept["tool"]:
            with self.ledger.deleting("tool", tool_id := min(added)):
                succeeded(self.daemon.http.delete(f"/v1/tools/{tool_id}"))
        else:
            tool_id, settings = uuid.uuid4().hex, tool(["sleep", "300"])
            succeeded(self.daemon.post("/v1/tools", id=tool_id, settings=settings))
            added.add(tool_id)

    @activity(1)
    def create_tool(self):
        if not self.ledger.kept["tool"]:
            with TemporaryDirectory(dir=self.rig.folder) as folder:
                server_id = self.daemon.opentool.add_server(Path(folder))
            self.ledger.kept["tool"].add(self.daemon.opentool.create(server_id))

    @activity(1)
    def reload(self):
        succeeded(self.daemon.post("/v1/reload"))

    def mend(self):
        for tool_id in set(BOOT_TOOLS) - self.ledger.tool_states.keys():
            self._order(tool_id, "start", "running")

    def rest(self):
        while self.ledger.kept["tool"]:
            self.add_or_remove_tool()
        for tool_id in BOOT_TOOLS:
            self._order(tool_id, "start", "running")

    def _order(self, tool_id, verb, state):
        with self.ledger.ordering(tool_id, state):
            status = self.daemon.order(tool_id, verb)
        promise(status["state"] == state, f"the answer to {verb} was {status}")


class Publisher(Client):
    def __init__(self, rig, random):
        super().__init__(rig, random)
        self._endless = rig.hub.reference(rig.hub.publish(_PADDING), "held")

    @activity(2)
    def pull(self):
        name = self.rig.hub.publish(_PADDING)
        self._note(self.daemon.opentool.frames("/servers/pull", self.rig.hub.reference(name)))
        self.rig.hub.file(name).unlink()

    @activity(1)
    def abandoned_pull(self):
        with self.daemon.opentool.stream("/servers/pull", self._endless):
            self.dawdle()

    @activity(2)
    def build(self):
        with TemporaryDirectory(dir=self.rig.folder) as folder:
            query = _write_project(Path(folder), f"{STRAY} sleep 0.02")
            self._note(self.daemon.opentool.frames("/servers/build", **query))

    @activity(1)
    def abandoned_build(self):
        query = _write_project(self.rig.folder / "endless", f"{STRAY} sleep 300")
        with self.daemon.opentool.stream("/servers/build", **query):
            self.dawdle()

    @activity(2)
    def delete_servers(self):
        for server_id in sorted(self.ledger.kept["server"])[2:]:
            with self.ledger.deleting("server", server_id):
                succeeded(self.daemon.opentool.http.delete(f"/servers/{server_id}"))

    def _note(self, frames):
        name, last = frames[-1]
        assert name == "done", last
        self.ledger.kept["server"].add(last["server"]["id"])


def _write_project(folder, step):
    (folder / "build").mkdir(parents=True, exist_ok=True)
    (folder / "build/launch").write_text(LAUNCHER)
    (folder / "Opentoolfile").write_text(f"RUN {step}\nWORKDIR build\nENTRYPOINT launch\n")
    return {"opentoolfile": folder, "name": uuid.uuid4().hex}


class Producer(Client):
    @activity(1)
    def graph_sync(self):
        ids = [uuid.uuid4().hex for _ in range(2)]
        body = {"syncId": ids[0], "projectId": "chaos", "graph": graph(*map(node, ids))}
        self.daemon.post("/v1/graph/sync", **body).raise_for_status()
        self.ledger.kept["fact"].update(ids)
        self.dawdle()


class Lurker(Client):
    """It reads nothing, keeps a few connections from one fault to the next, and says no goodbye."""

    _KEPT = 3

    def __init__(self, rig, random):
        super().__init__(rig, random)
        self._lines = deque()

    @activity(2)
    def stalled_feed(self):
        session_id = self.random.choice([*self.ledger.kept["session"].copy(), "unknown"])
        self._stall("GET", f"/v1/sessions/{session_id}/events")

    @activity(2)
    def stalled_websocket(self):
        self._stall("GET", "/v1/events?vitals=1", **UPGRADE)

    @activity(1)
    def stalled_mcp_stream(self):
        self._stall("GET", "/mcp", Accept="text/event-stream", Mcp_Session_Id=uuid.uuid4().hex)

    @activity(1)
    def stalled_upload(self):
        self._stall("POST", "/v1/chat", Content_Length=100)

    def rest(self):
        self.close()

    def close(self):
        while self._lines:
            self._lines.pop().close()

    def _stall(self, method, path, **headers):
        self._lines.append(line := self.daemon.connect())
        reset_on_close = struct.pack("ii", self.random.getrandbits(1), 0)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, reset_on_close)
        line.sendall(self.daemon.request_head(method, path, **headers))
        self.dawdle()
        while len(self._lines) > self.random.randint(0, self._KEPT):
            self._lines.popleft().close()
