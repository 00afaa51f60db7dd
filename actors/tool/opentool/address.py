"""The flags that tell an OpenTool server where to listen, and the arguments beside them."""

import ipaddress
from collections.abc import Sequence

from ....state.addresses import is_address
from ....state.artifacts.words import split_literal
from ....state.errors import Malformed
from ....state.tools import ToolRecord
from ...errors import InvalidTool
from ..ports import LOOPBACK

_FLAGS = (
    "--opentoolServerTag",
    "--opentoolServerHost",
    "--opentoolServerPort",
    "--opentoolServerApiKeys",
)
_HOST_TYPES = {"": LOOPBACK, "local": LOOPBACK, "localhost": LOOPBACK, "remote": "0.0.0.0"}


def parse_host_type(text: str) -> str:
    host = _HOST_TYPES.get(text.strip().lower(), text.strip())
    if not is_address(host):
        raise InvalidTool("the host type must be local, remote or an IP address")
    return str(ipaddress.ip_address(host))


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
