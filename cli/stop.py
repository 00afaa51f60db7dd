"""`roost stop`."""

import time
from contextlib import suppress

import psutil

from ..state.home import Home
from .errors import CommandError

_POLL_INTERVAL = 0.01


def stop(home: Home, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    daemon = None
    while home.is_claimed() or (daemon and _is_alive(daemon)):
        if daemon is None and (daemon := _lock_holder(home)):
            with suppress(psutil.NoSuchProcess):
                daemon.terminate()
                daemon.resume()
        if time.monotonic() > deadline:
            who = f"the daemon (pid {daemon.pid})" if daemon else "the daemon"
            raise CommandError(f"{who} has not stopped after {timeout:g} s; see {home.log_file}")
        time.sleep(_POLL_INTERVAL)
    print("Roost has stopped." if daemon else "Roost is not running.")


def _lock_holder(home: Home) -> psutil.Process | None:
    """A pid in a file proves nothing, so the process must also have that file open."""
    with suppress(psutil.Error, OSError):
        if pid := home.claimant():
            process = psutil.Process(pid)
            if any(home.lock_file.samefile(file.path) for file in process.open_files()):
                return process
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
