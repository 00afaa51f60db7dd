"""What the daemon does on a signal: SIGHUP reloads, and SIGTERM and SIGINT stop it."""

import errno
import logging
import signal
import termios
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager

import trio

from ..actors.errors import ActorError
from ..actors.reload import Reloader
from ..state.errors import StateError
from ..supervisor import SupervisorError, open_supervisor
from .notify import Notifier

logger = logging.getLogger(__name__)

_HEEDED = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_STANDARD_STREAMS = 0, 1, 2


def receive_signals() -> AbstractContextManager[AsyncIterator[int]]:
    # Children would inherit it as ignored, and a tool may name it as its stop signal.
    if signal.getsignal(signal.SIGQUIT) == signal.SIG_IGN:
        signal.signal(signal.SIGQUIT, lambda number, frame: None)
    # Trio hands a signal that was never read to the handler it found, and a second Ctrl-C would
    # then kill the daemon before it had closed its database.
    for number in _HEEDED:
        signal.signal(number, signal.SIG_IGN)
    return trio.open_signal_receiver(*_HEEDED)


async def obey(signals: AsyncIterator[int], reloader: Reloader, notifier: Notifier) -> None:
    """Return when it is time to stop."""

    async def reload() -> None:
        notifier.reloading()
        outcome = "The last reload failed"
        try:
            await reloader.reload()
            outcome = "Reloaded"
        except (ActorError, StateError, SupervisorError) as error:
            logger.error("the configuration was not reloaded: %s", error)
        finally:
            if not reloads.closing:
                notifier.ready(outcome)

    async with open_supervisor() as reloads:
        async for number in signals:
            # A terminal that closes sends SIGHUP too, and would leave agents working unseen.
            if number != signal.SIGHUP or any(map(_is_closed_terminal, _STANDARD_STREAMS)):
                logger.info("stopping on %s", signal.Signals(number).name)
                notifier.stopping()
                return
            reloads.run_soon("reload", reload)


def _is_closed_terminal(descriptor: int) -> bool:
    try:
        termios.tcgetattr(descriptor)
    except termios.error as error:
        return error.args[0] in (errno.EIO, errno.ENXIO)  # What was never one gives ENOTTY.
    return False
