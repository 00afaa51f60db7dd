"""Does a long history slow the daemon down? Compares two homes, one ten times the other."""

import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from sqlite3 import Connection

import trio

from roost.state import sessions, spend
from roost.state.home import Home
from roost.state.records import AssistantMessage, SessionRecord, Usage, UserMessage
from roost.state.store import open_store

from .daemon import run_roost
from .harness import in_turns, new_folder, time_start, timed
from .report import figure, print_heading, print_row

SIZES = ((1_000, 10_000), (10_000, 100_000))
"""Sessions, and messages in the longest."""
USED_TODAY = 20
STARTS, REQUESTS = 8, 300
DAY = 86_400
TEXT = "A line of ordinary length, as a person or a model would write it. " * 4


def _fill(db: Connection, count: int, longest: int) -> None:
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
        if number >= USED_TODAY:
            db.execute("UPDATE sessions SET last_used = created_at WHERE id = ?", (id,))


def _make_home(folder: Path, count: int, longest: int) -> Path:
    (home := Home(folder / "home")).path.mkdir()
    with open_store(home.database) as store:
        trio.run(store.write, _fill, count, longest)
    return folder


def _compare(name: str, small: float, large: float) -> None:
    print_row(name, figure(small, "ms"), figure(large, "ms"), f"{large / small:.2f}")


def measure() -> None:
    with ExitStack() as stack:
        folders = [_make_home(stack.enter_context(new_folder()), *size) for size in SIZES]
        print_heading("Measure", *(f"{count:,} sessions" for count, _ in SIZES), "Ratio")
        starts = [partial(time_start, run_roost, folder, {}) for folder in folders]
        _compare("Start, until healthy", *in_turns(starts, STARTS))
        daemons = [stack.enter_context(run_roost(folder, {})) for folder in folders]
        for name, path in {
            "`/v1/agent/status`": "/v1/agent/status",
            "`/v1/stats`": "/v1/stats",
            "The first 50 messages": "/v1/sessions/s0/messages",
            "The last 50 messages": "/v1/sessions/s0/messages?offset={}",
        }.items():
            requests = [
                partial(timed, partial(daemon.http.get, path.format(longest - 50)))
                for daemon, (_, longest) in zip(daemons, SIZES, strict=True)
            ]
            _compare(name, *in_turns(requests, REQUESTS))
