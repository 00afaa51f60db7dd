"""Does a long history slow the daemon down? Compares two homes, one ten times the other.

The two daemons take turns, so that a busy moment of the machine falls on both.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from tempfile import TemporaryDirectory

import httpx2
import trio

from roost.state import sessions, spend
from roost.state.home import Home
from roost.state.records import AssistantMessage, SessionRecord, Usage, UserMessage
from roost.state.store import open_store

SIZES = ((1_000, 10_000), (10_000, 100_000))
"""Sessions, and messages in the longest."""
USED_TODAY = 20
STARTS, REQUESTS = 7, 300
DAY = 86_400
TEXT = "A line of ordinary length, as a person or a model would write it. " * 4


def fill(db: Connection, count: int, longest: int, *, all_today: bool) -> None:
    """Sessions begin evenly over the 30 days that stats cover."""
    now = time.time()
    for number in range(count):
        id, model = f"s{number}", f"local/model-{number % 3}"
        began = now - DAY * (1.5 + 28 * number / count)
        sessions.create(db, SessionRecord(id, "A session", model, "/project", began, began))
        for _ in range(longest // 2 if number == 0 else 2):
            sessions.append(db, id, UserMessage(TEXT))
            sessions.append(db, id, AssistantMessage(TEXT, model=model))
            spend.record(db, id, spend.Charge(model, began, Usage(900, 80, cost_usd=0.01), False))
        if not all_today and number >= USED_TODAY:
            db.execute("UPDATE sessions SET last_used = created_at WHERE id = ?", (id,))


def make_home(folder: Path, count: int, longest: int, *, all_today: bool) -> Home:
    home = Home(folder / str(count))
    home.path.mkdir()
    with open_store(home.database) as store:
        trio.run(partial(store.write, fill, count, longest, all_today=all_today))
    return home


@contextmanager
def running(home: Home) -> Iterator[httpx2.Client]:
    command = [Path(sys.executable).with_name("roost"), "start", "--port=0", "--opentool-port=0"]
    env = {"PATH": os.environ["PATH"], "ROOST_HOME": str(home.path), "ROOST_API_KEY": "benchmark"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd="/", env=env, stdout=quiet, stderr=quiet) as daemon:
        try:
            while (found := home.discover()) is None:
                if daemon.poll() is not None:
                    sys.exit("the daemon did not start")
                time.sleep(0.005)
            headers = {"X-API-Key": "benchmark"}
            with httpx2.Client(
                base_url=found.url, headers=headers, trust_env=False, verify=False
            ) as http:
                http.get("/v1/health").raise_for_status()
                yield http
        finally:
            daemon.terminate()


def time_start(home: Home) -> float:
    began = time.perf_counter()
    with running(home):
        return time.perf_counter() - began


def time_request(http: httpx2.Client, path: str) -> float:
    began = time.perf_counter()
    http.get(path).raise_for_status()
    return time.perf_counter() - began


def compare(name: str, measures: list[Callable[[], float]], rounds: int) -> None:
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    small, large = (1000 * statistics.median(column) for column in zip(*samples, strict=True))
    print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-today", action="store_true", help=f"and not only {USED_TODAY}")
    all_today = parser.parse_args().all_today
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        homes = [make_home(folder, *size, all_today=all_today) for size in SIZES]
        print(f"| Median | {SIZES[0][0]:,} sessions | {SIZES[1][0]:,} sessions | Ratio |")
        print("|---|---|---|---|")
        compare("Start until healthy", [partial(time_start, home) for home in homes], STARTS)
        clients = [stack.enter_context(running(home)) for home in homes]
        for name, path in {
            "`/v1/status`": "/v1/status",
            "`/v1/agent/status`": "/v1/agent/status",
            "`/v1/stats`": "/v1/stats",
            "The first 50 messages": "/v1/sessions/s0/messages",
            "The last 50 messages": "/v1/sessions/s0/messages?offset={}",
        }.items():
            paths = [path.format(longest - 50) for _, longest in SIZES]
            measures = [partial(time_request, *each) for each in zip(clients, paths, strict=True)]
            compare(name, measures, REQUESTS)


if __name__ == "__main__":
    main()
