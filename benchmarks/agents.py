"""Starting, prompting, cancelling and streaming, beside opencode."""

import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import psutil
from attrs import astuple, frozen

from . import agent_daemons
from .agent_daemons import AgentDaemon, Model, paced_model
from .harness import Http, family, in_turns, memory, new_folder, now, time_start, until, watching
from .report import at_most, compare
from .streams import p99, polling, post_together

STARTS, PROMPTS, LOADS = 8, 32, 3
SESSIONS, CHUNKS = 200, 250
_SETTLE = 5
_LAUNCHES = agent_daemons.roost, agent_daemons.opencode

_Launch = Callable[[Path, Model], AbstractContextManager[AgentDaemon]]


@frozen
class _Load:
    idle_memory: float
    seconds: float
    status_p99: float
    peak_memory: float


def _time_first_token(daemon: AgentDaemon, session: str, model: Model) -> float:
    began = now()
    daemon.prompt(session, "[stream 3]")
    daemon.wait_token()
    took = now() - began
    daemon.wait_idle(session)
    return 1000 * took


def _time_cancel_of_stream(daemon: AgentDaemon, session: str, model: Model) -> float:
    daemon.prompt(session, "[stream 10000]")
    daemon.wait_token()
    return _time_cancel(daemon, session, lambda: float(model.hang_ups.readline()))


def _time_cancel_of_command(daemon: AgentDaemon, session: str, model: Model) -> float:
    def find_command() -> int | None:
        with suppress(psutil.NoSuchProcess):
            return next((each.pid for each in family(daemon.pid) if each.name() == "sleep"), None)

    daemon.prompt(session, "[run 100]")
    with watching([until(find_command, every=0.02)]) as wait_gone:
        return _time_cancel(daemon, session, lambda: wait_gone() or now())


def _time_cancel(daemon: AgentDaemon, session: str, when_gone: Callable[[], float]) -> float:
    time.sleep(0.11)
    began = now()
    daemon.cancel(session)
    took = when_gone() - began
    daemon.http.response().read()
    daemon.wait_idle(session)
    return 1000 * took


def time_model_alone(model: Model, sessions: int) -> float:
    with closing(Http(model.port)) as http:
        request = "/v1/chat/completions", f"[stream {CHUNKS}]"
        return max(answer.seconds for answer in post_together(http, [request] * sessions))


def _carry_load(launch: _Launch, model: Model) -> _Load:
    with new_folder() as folder, launch(folder, model) as daemon:
        time.sleep(_SETTLE)
        idle = memory(daemon.pid)
        _time_first_token(daemon, daemon.new_session(), model)
        requests = [daemon.whole_chat(f"[stream {CHUNKS}]") for _ in range(SESSIONS)]
        with polling(daemon.http, daemon.STATUS_PATH) as polls:
            answers = post_together(daemon.http, requests)
        if short := [each for each in answers if daemon.tokens_in(each) != CHUNKS]:
            raise RuntimeError(f"{len(short)} replies were not whole, such as {short[0]}")
        seconds = max(answer.seconds for answer in answers)
        return _Load(idle, seconds, p99(polls), memory(daemon.pid, "VmHWM"))


def measure_delays() -> None:
    with paced_model() as model, ExitStack() as stack:
        homes = {launch: stack.enter_context(new_folder()) for launch in _LAUNCHES}
        ours, theirs = in_turns(
            [partial(time_start, *each, model) for each in homes.items()], STARTS
        )
        compare("Start, until healthy", "ms", ours, "opencode", theirs, at_most(0.6))
        daemons = [stack.enter_context(launch(home, model)) for launch, home in homes.items()]
        for name, method, target in (
            ("A warm prompt, until its first token", _time_first_token, 0.2),
            ("Cancel, until the model's connection is gone", _time_cancel_of_stream, 1),
            ("Cancel, until the command is gone", _time_cancel_of_command, 1),
        ):
            measures = [partial(method, each, each.new_session(), model) for each in daemons]
            ours, theirs = in_turns(measures, PROMPTS, pause=0.1)
            compare(name, "ms", ours, "opencode", theirs, at_most(target))


def measure_load() -> None:
    with paced_model() as model:
        rounds = [[_carry_load(launch, model) for launch in _LAUNCHES] for _ in range(LOADS)]
        alone = time_model_alone(model, SESSIONS)
    ours, theirs = (
        _Load(*map(statistics.median, zip(*map(astuple, loads), strict=True)))
        for loads in zip(*rounds, strict=True)
    )
    streams = f"{SESSIONS} streams of 5 s, until all end"
    compare(streams, "s", ours.seconds, "the model alone", alone, at_most(1.25))
    compare("", "s", ours.seconds, "opencode", theirs.seconds)
    for name, unit, field, target in (
        ("Status p99 under that load", "ms", "status_p99", 0.33),
        ("Peak memory under that load", "MiB", "peak_memory", 0.15),
        ("Idle memory", "MiB", "idle_memory", 0.3),
    ):
        compare(
            name, unit, getattr(ours, field), "opencode", getattr(theirs, field), at_most(target)
        )
