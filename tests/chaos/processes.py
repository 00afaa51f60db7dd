"""The processes of one run, told from all others by a brand that Roost knows nothing of."""

import resource
import secrets
from contextlib import suppress

import psutil

from roost.supervisor.process.linux import mark_of
from tests.support.programs import is_alive

from .saboteur import BRANDED_LIMIT


class Processes:
    def __init__(self):
        self.brand = 1 << 61 | secrets.randbits(61)

    def owns(self, pid):
        with suppress(ProcessLookupError, PermissionError):
            return resource.prlimit(pid, BRANDED_LIMIT)[0] == self.brand and is_alive(pid)
        return False

    def pids(self):
        return [pid for pid in psutil.pids() if self.owns(pid)]

    def working_in(self, folder):
        return [pid for pid in self.pids() if _look_up(pid, psutil.Process.cwd) == str(folder)]

    def kill(self, pid):
        """Whether it was there, and ours."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)  # First, so that it would notice a reuse of the pid.
            if self.owns(pid):
                process.kill()
                return True
        return False


def trees_of(pids):
    return {mark_of(pid) for pid in pids} - {None}


def describe(pids):
    return {pid: _look_up(pid, psutil.Process.cmdline) for pid in pids}


def _look_up(pid, fact):
    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        return fact(psutil.Process(pid))
