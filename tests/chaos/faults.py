"""The faults, and whom each may disturb. Every other client must notice nothing."""

import signal
import time
import uuid
from collections.abc import Callable
from functools import partial

from attrs import frozen

from tests.support.waiting import until

from .chats import Chatter
from .load import Caller, Lurker, Operator, Producer, Publisher

EVERYONE = Chatter, Caller, Operator, Publisher, Producer, Lurker
_TOOL_USERS = Caller, Operator


@frozen
class Fault:
    name: str
    strike: Callable
    """Takes the rig and a `Random`. Returns what to call once the load has ended, to recover."""
    disturbs: tuple = ()
    warning: str | None = None
    """A pattern for what the daemon may log because of it."""
    share: int = 1
    has_budget: bool = False
    """Its victim is restarted ever more slowly, unless it is left alone for a while."""
    kills_daemon: bool = False


def kill_tool(rig, random):
    def kill_one():
        running = [tool for tool in rig.tools().values() if tool["pid"]]
        victim = running and random.choice(running)
        return victim and rig.processes.kill(victim["pid"]) and victim["pid"]

    pid = until(kill_one)
    return lambda: until(lambda: all(tool["pid"] != pid for tool in rig.tools().values()))


def kill_guardian(rig, random):
    pid = _guardian(rig)
    assert rig.processes.kill(pid)
    return lambda: until(lambda: _guardian(rig) not in (None, pid))


def make_raise(pattern, rig, random):
    message = uuid.uuid4().hex
    until(lambda: rig.ask_saboteur("raise", pattern, message))
    return lambda: until(lambda: message.encode() in rig.unread_output())


def kill_daemon(rig, random):
    rig.daemon.process.kill()

    def recover():
        rig.daemon.kill()
        until(lambda: not rig.processes.pids())  # With no help from the next daemon.
        rig.start()

    return recover


def kill_daemon_and_guardian(rig, random):
    guardian = _guardian(rig)
    rig.daemon.process.send_signal(signal.SIGSTOP)  # Or it would start another.
    assert rig.processes.kill(guardian)
    rig.daemon.process.kill()
    return partial(_start_again, rig)


def kill_daemon_again_as_it_starts(rig, random):
    random.choice([kill_daemon, kill_daemon_and_guardian])(rig, random)

    def recover():
        rig.daemon.kill()
        rig.launch()
        until(lambda: rig.ask_saboteur("count tasks"))
        time.sleep(random.expovariate(1 / 0.15))
        _start_again(rig)

    return recover


def kill_daemon_as_it_stops(rig, random):
    rig.daemon.process.terminate()
    time.sleep(random.expovariate(1 / 0.1))
    rig.daemon.process.kill()
    return partial(_start_again, rig)


def _start_again(rig):
    rig.daemon.kill()
    rig.start()


def _guardian(rig):
    return next((each["pid"] for each in rig.services()["guardian"]["children"]), None)


def _raising(name, pattern, disturbs, **options):
    return Fault(f"raise in {name}", partial(make_raise, pattern), disturbs, **options)


def _raising_service(name, *disturbs):
    return _raising(name, name, disturbs, has_budget=True)


def _death(strike):
    name, warning = strike.__name__.replace("_", " "), r"settled \d+ prompts"
    return Fault(name, strike, EVERYONE, warning, kills_daemon=True)


FAULTS = [
    Fault("kill a tool", kill_tool, _TOOL_USERS, r"tool \S+: was killed by signal 9", share=5),
    Fault("kill the guardian", kill_guardian, (), "guardian: was killed", has_budget=True),
    _raising("a session", r"session \S+", (Chatter,), share=3),
    _raising("a generation", "generation", (Chatter,), share=4),
    _raising("a background command", r"command bg-\w+", (Chatter,)),
    _raising("a tool", r"tool \S+", _TOOL_USERS, share=3, has_budget=True),
    _raising("a job", "(build|pull) of .+", (Publisher,), share=2),
    _raising_service("configuration", Operator),
    _raising_service("sessions", Chatter),
    _raising_service("tools", *_TOOL_USERS),
    _raising_service("jobs", Publisher),
    _raising_service("mcp", Caller),
    _raising_service("reviews"),
    _raising_service("overview"),
    _raising_service("rho port", Chatter, Caller, Operator, Producer, Lurker),
    _raising_service("opentool port", Caller, Operator, Publisher),
    _death(kill_daemon),
    _death(kill_daemon_and_guardian),
    _death(kill_daemon_again_as_it_starts),
    _death(kill_daemon_as_it_stops),
]
