"""How much one daemon holds before it falls behind, and what still answers after that."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from . import agent_daemons
from .agent_daemons import AgentDaemon, paced_model
from .agents import CHUNKS, time_model_alone
from .daemon import run_roost
from .harness import Http, new_folder, now, timed, until
from .report import figure, print_heading, print_row
from .streams import p99, polling, post_together

STREAMS = (100, False), (200, False), (300, False), (950, False), (100, True), (200, True)
"""How many, and whether the model speaks HTTPS."""
TOOLS = 100, 300, 1000
_IDLE_TIME = 10


def measure_streams() -> None:
    print_heading(
        "Streams of 5 s",
        "Until all end",
        "To the model alone",
        "Longest pause",
        "Status p99",
        "Cancel",
        "A new prompt",
    )
    for count, https in STREAMS:
        with paced_model() as model:
            alone = time_model_alone(model, count)
        with (
            paced_model(https=https) as model,
            new_folder() as folder,
            agent_daemons.roost(folder, model) as daemon,
        ):
            _carry_streams(daemon, count, alone, " over HTTPS" * https)


def _carry_streams(daemon: AgentDaemon, count: int, alone: float, remark: str) -> None:
    session = daemon.http.post("/v1/chat", {"prompt": "[stream 10000]", "detach": True})
    with polling(daemon.http, daemon.STATUS_PATH) as polls, ThreadPoolExecutor() as aside:
        meddling = aside.submit(_meddle, daemon.http, session)
        answers = post_together(daemon.http, [daemon.whole_chat(f"[stream {CHUNKS}]")] * count)
    whole = sum(daemon.tokens_in(answer) == CHUNKS for answer in answers)
    refused = sum(answer.status == 503 for answer in answers)
    if whole + refused != count:
        raise RuntimeError(f"of {count} replies, {whole} were whole and {refused} refused")
    seconds = max(answer.seconds for answer in answers)
    print_row(
        f"{count}{remark}" + f", {refused} refused" * bool(refused),
        figure(seconds, "s"),
        f"{seconds / alone:.2f}",
        figure(1000 * statistics.median(a.pause for a in answers if a.status == 200), "ms"),
        figure(p99(polls), "ms"),
        *meddling.result(),
    )


def _meddle(http: Http, session: object) -> tuple[str, str]:
    """In the thick of it, cancel one session and start another."""
    time.sleep(4.5)
    cancel = timed(partial(http.post, "/v1/cancel", session))
    [answer] = post_together(http, [("/v1/chat", {"prompt": "[stream 1]", "detach": True})])
    verdict = {202: "taken", 503: "refused"}[answer.status]
    return figure(cancel, "ms"), f"{verdict} in {figure(1000 * answer.seconds, 'ms')}"


def measure_tools() -> None:
    print_heading(
        "Tools", "Until all run", "Daemon's memory", "Idle CPU", "List", "Restart one", "Stop all"
    )
    for count in TOOLS:
        _carry_tools(count)


def _carry_tools(count: int) -> None:
    def all_run() -> bool:
        return all(tool["state"] == "running" for tool in json.loads(http.get("/v1/tools")))

    def median(work: partial[object]) -> str:
        return figure(statistics.median(timed(work) for _ in range(15)), "ms")

    tools = {f"t{n}": {"protocol": "process", "command": ["sleep", "3600"]} for n in range(count)}
    with new_folder() as folder:
        began = now()
        with run_roost(folder, {"tools": tools}) as daemon:
            http, process = daemon.http, psutil.Process(daemon.pid)
            until(all_run, every=0.05)
            cells = [figure(now() - began, "s"), figure(process.memory_info().rss / 2**20, "MiB")]
            cells.append(f"{process.cpu_percent(_IDLE_TIME):.1f}%")
            cells.append(median(partial(http.get, "/v1/tools")))
            cells.append(median(partial(http.post, "/v1/tools/t0/restart")))
            began = now()
        print_row(f"{count:,}", *cells, figure(now() - began, "s"))
