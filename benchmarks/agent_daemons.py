"""Two agent daemons behind one face, and the model that they talk to."""

import json
import queue
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from typing import TextIO

import trustme
from attrs import frozen

from .daemon import run_roost, with_model
from .harness import (
    PATIENCE,
    PEERS,
    PROGRAMS,
    Http,
    environment,
    free_port,
    new_folder,
    running,
    until,
)
from .streams import Answer


@frozen
class Model:
    port: int
    hang_ups: TextIO
    authority: Path | None
    """If it speaks HTTPS."""

    @property
    def url(self) -> str:
        return f"{'https' if self.authority else 'http'}://127.0.0.1:{self.port}/v1"


@contextmanager
def paced_model(*, https: bool = False) -> Iterator[Model]:
    with new_folder() as folder:
        command, trusted = [sys.executable, PROGRAMS / "paced_model.py"], folder / "authority.pem"
        if https:
            (authority := trustme.CA()).cert_pem.write_to_path(trusted)
            command.append(own := folder / "model.pem")
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own)
        with running(command, folder, {}, stdout=subprocess.PIPE) as process:
            yield Model(int(process.stdout.readline()), process.stdout, trusted if https else None)


class AgentDaemon(ABC):
    STATUS_PATH: str

    def __init__(self, pid: int, http: Http) -> None:
        self.pid = pid
        self.http = http

    @abstractmethod
    def new_session(self) -> str: ...

    @abstractmethod
    def prompt(self, session: str, text: str) -> None:
        """Send it, and wait for nothing."""

    @abstractmethod
    def wait_token(self) -> None: ...

    @abstractmethod
    def wait_idle(self, session: str) -> None: ...

    @abstractmethod
    def cancel(self, session: str) -> None:
        """The answer is left in `http`."""

    @abstractmethod
    def whole_chat(self, text: str) -> tuple[str, object]:
        """A request that is answered by the end of the reply, in a session of its own."""

    @abstractmethod
    def tokens_in(self, answer: Answer) -> int: ...


class Roost(AgentDaemon):
    STATUS_PATH = "/v1/agent/status"

    def __init__(self, pid: int, http: Http, chats: Http) -> None:
        super().__init__(pid, http)
        self._chats = chats
        self._stream = None

    def new_session(self) -> str:
        return self.http.post(*self.whole_chat("[stream 1]"))["session_id"]

    def prompt(self, session: str, text: str) -> None:
        body = {"prompt": text, "session_id": session, "autonomy": "full"}
        self._chats.send("POST", "/v1/chat", body, Accept="text/event-stream")
        self._stream = None

    def wait_token(self) -> None:
        self._stream = self._chats.response()
        next(line for line in self._stream if line.startswith(b"data: token"))

    def wait_idle(self, session: str) -> None:
        (self._stream or self._chats.response()).read()

    def cancel(self, session: str) -> None:
        self.http.send("POST", "/v1/cancel", {"session_id": session})

    def whole_chat(self, text: str) -> tuple[str, object]:
        return "/v1/chat", {"prompt": text}

    def tokens_in(self, answer: Answer) -> int:
        text, _, _ = answer.body.partition(b"event: done")
        return text.replace(b"\n\ndata: ", b"").count(b"token")


class Opencode(AgentDaemon):
    STATUS_PATH = "/session/status"

    def __init__(self, pid: int, http: Http) -> None:
        super().__init__(pid, http)
        self._tokens: queue.SimpleQueue[None] | None = None

    def new_session(self) -> str:
        """With a title, or it would ask the model for one."""
        if self._tokens is None:
            self._follow_events()
        return self.http.post("/session", {"title": "A benchmark"})["id"]

    def prompt(self, session: str, text: str) -> None:
        self._tokens = queue.SimpleQueue()
        self.http.post(f"/session/{session}/prompt_async", _parts(text))

    def wait_token(self) -> None:
        self._tokens.get(timeout=PATIENCE)

    def wait_idle(self, session: str) -> None:
        until(lambda: session.encode() not in self.http.get(self.STATUS_PATH), every=0.02)

    def cancel(self, session: str) -> None:
        self.http.send("POST", f"/session/{session}/abort", {})

    def whole_chat(self, text: str) -> tuple[str, object]:
        return f"/session/{self.new_session()}/message", _parts(text)

    def tokens_in(self, answer: Answer) -> int:
        return sum(part.get("text", "").count("token") for part in json.loads(answer.body)["parts"])

    def _follow_events(self) -> None:
        """Its text is streamed only there."""

        def follow() -> None:
            with closing(events), suppress(OSError, HTTPException):
                for line in response:
                    if b'"message.part.delta"' in line:
                        self._tokens.put(None)

        self._tokens = queue.SimpleQueue()
        (events := Http(self.http.port)).send("GET", "/event")
        response = events.response()
        threading.Thread(target=follow, daemon=True).start()


def _parts(text: str) -> object:
    return {"parts": [{"type": "text", "text": text}]}


@contextmanager
def roost(folder: Path, model: Model) -> Iterator[AgentDaemon]:
    trust = {"SSL_CERT_FILE": str(model.authority)} if model.authority else {}
    with (
        run_roost(folder, with_model(model.url), **trust) as daemon,
        daemon.http.another() as chats,
    ):
        yield Roost(daemon.pid, daemon.http, chats)


@contextmanager
def opencode(folder: Path, model: Model) -> Iterator[AgentDaemon]:
    if not (settings := folder / ".config/opencode").exists():
        (folder / "workspace").mkdir()
        settings.mkdir(parents=True)
        for name in ("node_modules", "package-lock.json"):  # Or it would fetch its plugin package.
            (settings / name).symlink_to(PEERS / name)
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": model.url},
        "models": {"paced": {}},
    }
    config = {"provider": {"local": provider}, "enabled_providers": ["local"], "share": "disabled"}
    (settings / "opencode.json").write_text(json.dumps(config | {"model": "local/paced"}))
    unwanted = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE EXTERNAL_SKILLS"
    offline = {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted.split()}
    env, port = environment(folder, OPENCODE_PURE="1", **offline), free_port()
    command = (
        PEERS / "node_modules/.bin/opencode",
        "serve",
        "--hostname=127.0.0.1",
        f"--port={port}",
    )
    with (
        running(command, folder / "workspace", env, stdout=subprocess.PIPE) as process,
        closing(Http(port)) as http,
    ):
        next(line for line in process.stdout if "listening" in line)
        http.get("/global/health")
        yield Opencode(process.pid, http)
