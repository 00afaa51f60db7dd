"""Whether one run of an HTTP server is ready, and then whether it still answers."""

import math

import trio

from ...state.config import ToolSettings
from ...supervisor import ChildFailed, open_helpers
from ..errors import CallFailed, ConnectionLost
from .link import NOT_LISTENING, Link

FAILED_PROBES = 3
_FIRST_POLL = 0.01
_SLOWEST_POLL = 0.25
_PROBE_AGAIN = 1.0
_NOT_ITS_OWN = "its port is held by a program outside its process tree"


class Health:
    """The checks return what is wrong, or None."""

    def __init__(self, settings: ToolSettings, link: Link) -> None:
        self._settings = settings
        self._link = link
        self._port = link.port
        self._unanswered: set[int] = set()
        """The local ports of our own probes, which must not pass for clients."""

    async def wait_ready(self) -> None:
        interval, problem = _FIRST_POLL, NOT_LISTENING
        with trio.move_on_after(timeout := self._settings.ready_timeout):
            while found := await self._check_owner() or await self._probe():
                # Twice, because it also looks like this when the tool has just exited.
                if found == problem == _NOT_ITS_OWN:
                    raise ChildFailed(found)
                problem = found
                await trio.sleep(interval)
                interval = min(interval * 1.2, _SLOWEST_POLL)
            return
        raise ChildFailed(f"was not ready within its ready_timeout of {timeout:g} s: {problem}")

    async def watch(self) -> None:
        failures, problem = 0, None
        while failures < FAILED_PROBES:
            await trio.sleep(
                min(self._settings.probe_interval, _PROBE_AGAIN if problem else math.inf)
            )
            problem = await self._probe()
            failures = failures + 1 if problem else 0
        raise ChildFailed(f"failed {FAILED_PROBES} probes in a row ({problem})")

    async def _check_owner(self) -> str | None:
        """A connection first, which costs far less than a search for the listener."""
        try:
            await (await trio.open_tcp_stream(self._port.host, self._port.port)).aclose()
        except OSError:
            return NOT_LISTENING
        return None if await self._port.is_held() else _NOT_ITS_OWN

    async def _probe(self) -> str | None:
        """It stays open while the server is busy: new ones would fill the server's backlog."""
        async with open_helpers() as helpers:
            helpers.start_soon(self._cancel_unless_busy, helpers.cancel_scope)
            while True:
                try:
                    await self._link.ping("GET", self._link.PROBE, self._unanswered.add)
                except CallFailed as error:
                    return str(error)
                except ConnectionLost as error:
                    if error.delivered or not await self._port.is_held():
                        return str(error)
                    await trio.sleep(_SLOWEST_POLL)  # The fault is ours, such as too many files.
                else:
                    self._unanswered.clear()
                    return None
        return f"silent for {trio.current_time() - self._link.last_heard:.1f} s"

    async def _cancel_unless_busy(self, probing: trio.CancelScope) -> None:
        """A server with one thread answers no probe while it works on a call, whoever made it."""
        settings = self._settings
        while True:
            await trio.sleep(settings.probe_timeout)
            is_busy = await self._port.clients() - self._unanswered
            # A call may have begun as late as just before this probe.
            allowed = settings.call_timeout + settings.probe_interval if is_busy else 0
            if trio.current_time() - self._link.last_heard >= max(allowed, settings.probe_timeout):
                return probing.cancel()
