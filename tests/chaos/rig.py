"""A daemon under the saboteur, with its tools, its model and its hub."""

import json
import socket
import sys
from contextlib import closing, contextmanager, suppress

from tests.support.daemon import Daemon, tool, with_model
from tests.support.hub import run_hub
from tests.support.mcp import unruly_mcp
from tests.support.model import run_scripted_model
from tests.support.opentool import unruly
from tests.support.waiting import DEADLINE

from . import saboteur
from .ledger import Ledger
from .processes import Processes

STRAY = "setsid env -i sleep 300 >/dev/null 2>&1 &"
_PATIENT = {"max_restarts": 100, "stop_grace": 0.05}
TOOLS = {
    "plain": tool(["sh", "-c", f"{STRAY} exec sleep 300"], **_PATIENT),
    "stubborn": tool(["sh", "-c", f"trap '' TERM; {STRAY} exec sleep 300"], **_PATIENT),
    "open": unruly(agents="allow", **_PATIENT),
    "shared": unruly_mcp(agents="allow", **_PATIENT),
    "private": unruly_mcp(agents="allow", scope="session", **_PATIENT),
}
BOOT_TOOLS = "plain", "stubborn", "open"


class BrokenPromise(AssertionError):
    """No fault excuses it."""


def promise(is_kept, problem):
    if not is_kept:
        raise BrokenPromise(problem)


class Rig:
    def __init__(self, folder, daemon, model, hub):
        self.folder = folder
        self.daemon = daemon
        self.model = model
        self.hub = hub
        self.ledger = Ledger()
        self.processes = Processes()
        self._wrapper = [sys.executable, "-P", saboteur.__file__, str(self.processes.brand)]
        self._output_read = 0

    def launch(self):
        self.daemon.launch(wrapper=self._wrapper)

    def start(self):
        self.daemon.start(wrapper=self._wrapper)

    def ask_saboteur(self, *request):
        """None until the daemon's event loop runs."""
        with socket.socket(socket.AF_UNIX) as line, suppress(ConnectionRefusedError):
            line.settimeout(DEADLINE)
            line.connect(saboteur.address(self.processes.brand))
            line.sendall(json.dumps(request).encode())
            return json.loads(line.recv(1024))

    def unread_output(self):
        with self.daemon.output.open("rb") as output:
            output.seek(self._output_read)
            return output.read()

    def take_output(self):
        output = self.unread_output()
        self._output_read += len(output)
        return output.decode()

    def tools(self):
        return {status["id"]: status for status in self.daemon.get("/v1/tools")}

    def agents(self):
        return self.daemon.get("/v1/agent/status")["agents"]

    def services(self):
        return {node["name"]: node for node in self.daemon.get("/v1/tree")["children"]}

    def close(self):
        if self.daemon.process:
            self.daemon.kill()
        for pid in self.processes.pids():
            self.processes.kill(pid)


@contextmanager
def open_rig(folder):
    (folder / "hub").mkdir()
    with (
        run_scripted_model() as model,
        run_hub(folder / "hub") as hub,
        closing(Rig(folder, Daemon(folder), model, hub)) as rig,
    ):
        rig.daemon.configure(with_model(model) | {"tools": TOOLS})
        rig.start()
        yield rig
