"""Starting, calling and timing the programs that are measured."""

import json
import os
import select
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import psutil

T = TypeVar("T")

PROGRAMS = Path(__file__).with_name("programs")
PEERS = Path(__file__).parents[1] / ".cache/peers"
PATIENCE = 300

now = time.monotonic
"""On Linux it is the same clock in every process."""


@contextmanager
def new_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="roost-benchmark-") as folder:
        yield Path(folder)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(home: Path, **more: str) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(home), **more}


@contextmanager
def running(
    command: Sequence[object], home: Path, env: Mapping[str, str], **pipes: int
) -> Iterator[subprocess.Popen[str]]:
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    argv = [*map(str, command)]
    with subprocess.Popen(argv, cwd=home, env=env, text=True, **quiet | pipes) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()


def until(condition: Callable[[], T | None], every: float = 0.002) -> T:
    deadline = now() + PATIENCE
    while not (value := condition()):
        if now() > deadline:
            raise TimeoutError(f"{condition.__qualname__} never held")
        time.sleep(every)
    return value


class Http:
    """One connection that is kept open. httpx2 would take longer than most of what is timed."""

    def __init__(self, port: int, headers: Mapping[str, str] | None = None) -> None:
        self.port = port
        self.headers = {"Content-Type": "application/json", **(headers or {})}
        self._connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)

    def another(self) -> closing["Http"]:
        return closing(Http(self.port, self.headers))

    def send(self, method: str, path: str, body: object = None, **headers: str) -> None:
        """A body that is not text is sent as JSON."""
        text = "" if body is None else body if isinstance(body, str) else json.dumps(body)
        self._connection.request(method, path, text.encode() or None, self.headers | headers)

    def response(self) -> HTTPResponse:
        response = self._connection.getresponse()
        if response.status >= 400:
            raise RuntimeError(f"answered {response.status}: {response.read()!r}")
        return response

    def get(self, path: str) -> bytes:
        self.send("GET", path)
        return self.response().read()

    def post(self, path: str, body: object = None) -> Any:
        self.send("POST", path, body or {})
        return json.loads(self.response().read() or "null")

    def wait_listening(self) -> None:
        def connects() -> bool:
            with suppress(ConnectionRefusedError):
                self._connection.connect()
                return True
            return False

        until(connects)

    def close(self) -> None:
        self._connection.close()


@contextmanager
def watching(pids: Iterable[int]) -> Iterator[Callable[[], None]]:
    """Gives a function that returns the moment that all those processes have exited."""

    def wait_gone() -> None:
        for handle in handles:
            if not select.select([handle], [], [], PATIENCE)[0]:
                raise TimeoutError("a process is still there")

    with ExitStack() as opened:
        handles = [opened.enter_context(open(os.pidfd_open(pid), "rb")) for pid in pids]  # noqa: PTH123
        yield wait_gone


def family(pid: int) -> list[psutil.Process]:
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def memory(pid: int, field: str = "VmRSS") -> float:
    """Of a process and its descendants, in MiB. `VmHWM` is the most that each has had."""
    lines = [
        line.split()
        for process in family(pid)
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
    ]
    return sum(int(line[1]) for line in lines if line[0] == f"{field}:") / 1024


def timed(work: Callable[[], object]) -> float:
    """In milliseconds."""
    began = now()
    work()
    return 1000 * (now() - began)


def time_start(launch: Callable[..., AbstractContextManager[object]], *arguments: object) -> float:
    began = now()
    with launch(*arguments):
        return 1000 * (now() - began)


def in_turns(measures: Iterable[Callable[[], float]], rounds: int, pause: float = 0) -> list[float]:
    """Their medians. They take turns, so that a busy moment of the machine falls on them all.

    The first fifth of the rounds warm them up. The pause lets one finish its clean-up.
    """
    samples: dict[Callable[[], float], list[float]] = {measure: [] for measure in measures}
    for _ in range(rounds + rounds // 4):
        for measure, taken in samples.items():
            time.sleep(pause)
            taken.append(measure())
    return [statistics.median(taken[-rounds:]) for taken in samples.values()]


def rate(request: Callable[[Http], object], like: Http, connections: int) -> float:
    """Requests a second, over two seconds."""

    def repeat(_: int) -> int:
        done = 0
        with like.another() as http:
            while now() < began + 2:
                request(http)
                done += 1
        return done

    began = now()
    with ThreadPoolExecutor(connections) as threads:
        return sum(threads.map(repeat, range(connections))) / (now() - began)
