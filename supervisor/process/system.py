"""What a process tree needs from the OS. `linux` and `portable` each provide it."""

import subprocess
from contextlib import AbstractContextManager
from typing import Protocol


class Handle(Protocol):
    """One process, and never a later one that was given the same pid."""

    def alive(self) -> bool:
        """False for a zombie too."""

    def send_signal(self, signal: int) -> None: ...

    async def wait(self) -> None: ...

    def close(self) -> None: ...


class System(Protocol):
    def marking(self, mark: int) -> AbstractContextManager[None]:
        """Surrounds a spawn."""

    def mark_of(self, pid: int) -> int | None: ...

    def open_handle(self, pid: int) -> Handle:
        """Raises `ProcessLookupError`."""

    def exit_status(self, exited: subprocess.Popen[bytes]) -> int:
        """Without reaping the process, where that is possible."""


def native_system() -> System:
    from . import linux, portable

    return linux if linux.available() else portable
