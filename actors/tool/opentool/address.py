"""Where an OpenTool server listens, and the flags that tell it so."""

import ipaddress
import random
import socket
from collections.abc import Iterable, Sequence

from ....state.artifacts.words import split_literal
from ....state.config import is_address
from ....state.errors import Malformed
from ....state.tools import ToolRecord
from ...errors import InvalidTool

LOOPBACK = "127.0.0.1"
# Below the range that outgoing connections take theirs from, so that a tool finds its port free.
PORTS = range(20000, 32768)

_FLAGS = (
    "--opentoolServerTag",
    "--opentoolServerHost",
    "--opentoolServerPort",
    "--opentoolServerApiKeys",
)
_HOST_TYPES = {"": LOOPBACK, "local": LOOPBACK, "localhost": LOOPBACK, "remote": "0.0.0.0"}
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


def parse_host_type(text: str) -> str:
    host = _HOST_TYPES.get(text.strip().lower(), text.strip())
    if not is_address(host):
        raise InvalidTool("the host type must be local, remote or an IP address")
    return str(ipaddress.ip_address(host))


def dialled(host: str) -> str:
    return _DIALLED_AS.get(host, host)


def flags(record: ToolRecord, version: str) -> list[str]:
    values = version, record.host, str(record.port), record.api_key
    return [word for pair in zip(_FLAGS, values, strict=True) for word in pair]


def parse_arguments(entries: Sequence[str]) -> tuple[str, ...]:
    """Each entry is split into words as a shell would, but nothing in it is expanded."""
    words: list[str] = []
    for number, entry in enumerate(entries):
        try:
            if not entry.strip() or "\0" in entry:
                raise Malformed("is blank, or has a NUL character")
            split = split_literal(entry)
            # After the split, or quotes in the middle of a flag would hide it.
            if taken := [flag for flag in _FLAGS if any(flag in word for word in split)]:
                raise Malformed(f"has {taken[0]}, which the daemon sets")
        except Malformed as error:
            raise InvalidTool(f"args[{number}]: {error}") from None
        words += split
    return tuple(words)
