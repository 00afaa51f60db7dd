"""Leave the terminal, but only once start-up has succeeded or said why it has not."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress


def detach() -> Callable[[], None]:
    """Fork. The parent exits with 0 when the child calls the result, or else as the child does."""
    _fill_standard_descriptors()
    readable, writable = os.pipe()
    if child := os.fork():
        os.close(writable)
        sys.exit(_wait_for_start(child, readable))
    os.close(readable)
    os.setsid()

    def release() -> None:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):
            os.dup2(nowhere, standard)
        os.close(nowhere)
        with suppress(BrokenPipeError):
            os.write(writable, b"!")
        os.close(writable)

    return release


def _fill_standard_descriptors() -> None:
    """If one was closed, the home's lock would take its number and be replaced along with it."""
    while (nowhere := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(nowhere)


def _wait_for_start(child: int, pipe: int) -> int:
    try:
        if os.read(pipe, 1):
            return 0
    except KeyboardInterrupt:  # The child has left the terminal, so Ctrl-C does not reach it.
        os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)
        raise
    return abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) or 1
