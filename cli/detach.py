"""Leave the terminal, but only once start-up has succeeded or said why it has not."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress


def detach() -> Callable[[], None]:
    """Fork. The parent exits with 0 when the child calls the result, or else as the child does."""
    readable, writable = os.pipe()
    if child := os.fork():
        os.close(writable)
        if os.read(readable, 1):
            sys.exit(0)
        sys.exit(abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) or 1)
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
