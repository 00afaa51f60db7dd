"""The ports that tools listen on."""

import random
import socket
from collections.abc import Iterable

from ..errors import InvalidTool

LOOPBACK = "127.0.0.1"
# Below the range that outgoing connections take theirs from, so that a tool finds its port free.
PORTS = range(20000, 32768)

_DIALLED_AS = {"0.0.0.0": LOOPBACK, "::": "::1"}


class Ports:
    """Those that belong to a tool, running or not."""

    def __init__(self, assigned: Iterable[int]) -> None:
        self._assigned = set(assigned)

    def assign(self, host: str) -> int:
        for port in random.sample(PORTS, 200):
            if port not in self._assigned and is_free(host, port):
                self._assigned.add(port)
                return port
        raise InvalidTool(f"cannot listen on {host}; is it an address of this machine?")

    def release(self, port: int) -> None:
        self._assigned.discard(port)


def is_free(host: str, port: int) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            # As servers do, or the connections of the tool's last run would count as a holder.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError:
        return False
    return True


def dialled(host: str) -> str:
    return _DIALLED_AS.get(host, host)
