"""Marks kept in a resource limit, and handles that are pidfds.

A process group misses whatever calls `setsid`, and an environment variable misses `env -i`. The
soft RLIMIT_LOCKS is ignored by the kernel, yet inherited through every fork and exec.
"""

import errno
import os
import re
import resource
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import trio

_RLIMIT_LOCKS = 10


def available() -> bool:
    if sys.platform != "linux" or not hasattr(os, "pidfd_open"):
        return False
    try:
        open_handle(os.getpid()).close()
    except OSError:  # A kernel before 5.3, or a seccomp filter.
        return False
    return resource.getrlimit(_RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY


@contextmanager
def marking(mark: int) -> Iterator[None]:
    # The limit is process-wide: a spawn from another thread would be marked too, so there are none.
    before = resource.getrlimit(_RLIMIT_LOCKS)
    resource.setrlimit(_RLIMIT_LOCKS, (mark, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(_RLIMIT_LOCKS, before)


def mark_of(pid: int) -> int | None:
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    except ProcessLookupError:
        return None
    except PermissionError:
        return _mark_in_proc(pid)


def _mark_in_proc(pid: int) -> int | None:
    """Slower, but `prlimit` is refused for set-group-id programs such as ssh-agent."""
    try:
        limits = Path(f"/proc/{pid}/limits").read_bytes()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    found = re.search(rb"Max file locks +(\d+)", limits)
    return int(found[1]) if found else None


class _Pidfd:
    def __init__(self, pid: int) -> None:
        self._fd = os.pidfd_open(pid)

    def alive(self) -> bool:
        exits = select.poll()
        exits.register(self._fd, select.POLLIN)
        return not exits.poll(0)

    def send_signal(self, number: int) -> None:
        signal.pidfd_send_signal(self._fd, number)

    async def wait(self) -> None:
        await trio.lowlevel.wait_readable(self._fd)

    def close(self) -> None:
        os.close(self._fd)


def open_handle(pid: int) -> _Pidfd:
    try:
        return _Pidfd(pid)
    except OSError as error:
        # What some kernels answer for a process that is being reaped at this moment.
        if error.errno in (errno.EINVAL, errno.ENOENT):
            raise ProcessLookupError(pid) from error
        raise


def exit_status(exited: subprocess.Popen[bytes]) -> int:
    info = os.waitid(os.P_PID, exited.pid, os.WEXITED | os.WNOWAIT)
    assert info is not None
    return info.si_status if info.si_code == os.CLD_EXITED else -info.si_status
