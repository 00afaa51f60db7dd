"""The real daemon, as a process with a temporary home and free ports."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

import httpx2
import tomli_w

from .model import KEY, script
from .openapi import check_against_document
from .opentool import OpenTool, succeeded
from .waiting import DEADLINE, until

ROOST = Path(sys.executable).with_name("roost")
FREE_PORTS = ["--port", "0", "--opentool-port", "0"]

Result = namedtuple("Result", "text is_error")


def with_model(model, agent=None, **provider):
    """`local/test` is the default model, and `claude/test` is the same server's other API."""
    local = {"base_url": model.base_url, "api_key_env": "LOCAL_KEY", **provider}
    return {
        "agent": {"model": "local/test", "max_autonomy": "yolo", **(agent or {})},
        "providers": {"local": local, "claude": local | {"api": "anthropic"}},
    }


def tool(command, **settings):
    return {"protocol": "process", "command": command, "stop_grace": 0.2, **settings}


class Stream:
    """A chat over SSE."""

    def __init__(self, source):
        assert source.response.status_code == 200, source.response.read()
        self.session_id = source.response.headers["X-Rho-Session-ID"]
        self.text = ""
        self._events = iter(source)

    def read_text(self, length=1):
        while len(self.text) < length:
            event = next(self._events)
            assert event.event == "message", event
            self.text += event.data

    def finish(self):
        """The one event that ends the stream."""
        for event in self._events:
            if event.event != "message":
                assert list(self._events) == []
                return event
            self.text += event.data
        raise AssertionError("the stream had no final event")

    def stop_reason(self):
        event = self.finish()
        assert event.event == "done", event
        return event.json()["stop_reason"]


class Daemon:
    def __init__(self, folder):
        self.home = folder / "home"
        self.workspace = folder / "workspace"
        self.config_file = folder / "roost.toml"
        self.output = folder / "output"
        self.executable = ROOST
        self.workspace.mkdir(parents=True)
        # Nothing else is inherited, so a developer's own keys and proxies stay out of the tests.
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ROOST_HOME": str(self.home),
            "LOCAL_KEY": KEY,
            "PYTHONWARNINGS": "default",
        }
        self.process = None
        self.http = None

    def configure(self, config):
        self.config_file.write_text(tomli_w.dumps(config))

    def start(self, config=None, *options, wrapper=()):
        self.launch(config, *options, wrapper=wrapper)
        self.discovery = until(self._discovery)
        self.key = self.env.get("ROOST_API_KEY") or (self.files / "key").read_text().strip()
        self.reconnect()
        return self

    def launch(self, config=None, *options, wrapper=()):
        """Does not wait until it listens."""
        if config is not None or not self.config_file.exists():
            self.configure(config or {})
        command = [*wrapper, self.executable, "start", "--config", self.config_file, *FREE_PORTS]
        with self.output.open("a") as output:
            self.process = subprocess.Popen(
                [*command, *options], cwd=self.workspace, env=self.env, stdout=output, stderr=output
            )
        # Through /proc, a home is also visible when the daemon has a mount namespace of its own.
        self.files = Path(f"/proc/{self.process.pid}/root{self.home}") if wrapper else self.home

    def reconnect(self):
        self._disconnect()
        self.http = httpx2.Client(
            base_url=self.discovery["url"],
            headers={"X-API-Key": self.key},
            timeout=DEADLINE,
            verify=False,  # Loading certificates would take a tenth of a second.
            limits=httpx2.Limits(max_connections=None),
            trust_env=False,
            event_hooks={"response": [check_against_document]},
        )
        self.opentool = OpenTool(self.discovery["opentool_url"], self.key)

    def _discovery(self):
        assert self.process.poll() is None, self.output.read_text()
        try:
            found = json.loads((self.files / "daemon.json").read_text())
        except FileNotFoundError:
            return None
        return found if found["pid"] == self.process.pid else None

    def stop(self):
        self.process.terminate()
        assert self.process.wait(DEADLINE) == 0, self.output.read_text()
        self._disconnect()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._disconnect()

    def _disconnect(self):
        if self.http:
            self.http.close()
            self.opentool.http.close()

    def close(self):
        if self.process is None:
            return
        try:
            if self.process.poll() is None:
                self.stop()
        finally:
            self.kill()
        output = self.output.read_text()
        assert "Traceback" not in output, output
        assert "Warning:" not in output, output

    def cli(self, *arguments, input=None, cwd=None, **env):
        return subprocess.run(
            [self.executable, *arguments],
            cwd=cwd or self.workspace,
            env=self.env | env,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )

    @contextmanager
    def interruptible_cli(self, *arguments, stderr=subprocess.PIPE):
        """SIGINT is reset, because a test run in a shell's background inherits it as ignored."""
        with subprocess.Popen(
            [self.executable, *arguments],
            cwd=self.workspace,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as command:
            try:
                yield command
            finally:
                command.kill()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.http.base_url.port), DEADLINE)

    def request_head(self, method, path, **headers):
        fields = {"Host": "127.0.0.1", "X-API-Key": self.key} | headers
        lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items()]
        return f"{method} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode()

    def get(self, path, **params):
        return succeeded(self.http.get(path, params=params))

    def post(self, path, **body):
        return self.http.post(path, json=body)

    def chat(self, prompt, **fields):
        return succeeded(self.post("/v1/chat", prompt=prompt, **fields))

    @contextmanager
    def stream(self, prompt, **fields):
        body = {"prompt": prompt, **fields}
        with self.http.sse(
            "/v1/chat", method="POST", json=body, headers={"Accept": "text/event-stream"}
        ) as source:
            yield Stream(source)

    def cancel(self, session_id, **fields):
        assert succeeded(self.post("/v1/cancel", session_id=session_id, **fields)) == {
            "cancelled": True
        }

    def messages(self, session_id):
        return self.get(f"/v1/sessions/{session_id}/messages", limit=10_000)["data"]

    def results(self, session_id):
        return [r for message in self.messages(session_id) for r in message.get("tool_results", [])]

    def use(self, *calls, **fields):
        """The results of one reply that makes these calls."""
        reply = self.chat(script(calls), **fields)
        assert (reply["response"], reply["turns_taken"]) == ("Done.", 2), reply
        results = self.results(reply["session_id"])[-len(calls) :]
        return [Result(each["content"], each.get("is_error", False)) for each in results]

    def detach(self, prompt, **fields):
        response = self.post("/v1/chat", prompt=prompt, detach=True, **fields)
        assert response.status_code == 202, response.text
        return response.json()["session_id"]

    def wait_phase(self, session_id, phase):
        return until(lambda: (status := self.agent(session_id))["phase"] == phase and status)

    def wait_idle(self, session_id):
        """Returns the session's last message."""
        until(lambda: self.agent(session_id)["state"] == "idle")
        return self.messages(session_id)[-1]

    def agent(self, session_id):
        agents = self.get("/v1/agent/status")["agents"]
        return next((agent for agent in agents if agent["session_id"] == session_id), None)

    def order(self, tool_id, verb):
        return succeeded(self.post(f"/v1/tools/{tool_id}/{verb}"))

    def tool(self, tool_id):
        return self.get(f"/v1/tools/{tool_id}")

    def wait_tool(self, tool_id, **expected):
        def matching():
            status = self.tool(tool_id)
            return status if expected.items() <= status.items() else None

        return until(matching)

    def log_of(self, tool_id):
        return self.get(f"/v1/tools/{tool_id}/logs")["output"]
