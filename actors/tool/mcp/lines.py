"""What a server's standard output means: a message a line, among whatever else it prints."""

import json
import re
from collections.abc import Callable, Iterator

from mcp_types import INTERNAL_ERROR, ErrorData, JSONRPCError, JSONRPCMessage, JSONRPCRequest
from mcp_types.jsonrpc import jsonrpc_message_adapter

from ..offer import MAX_REPLY, as_text

UNUSABLE = "roost/unusable"
"""The data of an error that stands in for a reply."""

_ENDS = 200
_VERSION = rb'(?:\s*"jsonrpc"\s*:\s*"2\.0"\s*)'
_ID = rb'\s*"id"\s*:\s*(\d{1,15})\s*'
# Some SDKs write the id before the result, and some after.
_ID_FIRST = re.compile(
    rb"\s*\{(?:%s,)?%s,(?:%s,)?\s*\"(?:result|error)" % (_VERSION, _ID, _VERSION)
)
_ID_LAST = re.compile(rb",%s(?:,%s)?\}\s*$" % (_ID, _VERSION))
_MAYBE_LAX = re.compile(r"\\u[dD][89a-fA-F]|NaN|Infinity")
"""Half a surrogate pair, or a number that JSON lacks."""
_TOO_LONG = f"is over the limit of {MAX_REPLY:,} bytes"


class Lines:
    def __init__(self, on_other: Callable[[str], None]) -> None:
        self._on_other = on_other
        self._line = bytearray()
        self._is_cut = False

    def feed(self, data: bytes) -> Iterator[JSONRPCMessage]:
        *complete, rest = data.split(b"\n")
        for end in complete:
            self._extend(end)
            line, is_cut = bytes(self._line), self._is_cut
            self._line, self._is_cut = bytearray(), False
            if message := self._unusable(line, _TOO_LONG) if is_cut else self._parse(line):
                yield message
        self._extend(rest)

    def _extend(self, data: bytes) -> None:
        """Of a line that is too long, only the two ends are kept."""
        self._line += data
        if self._is_cut or len(self._line) > MAX_REPLY:
            self._line[_ENDS:-_ENDS], self._is_cut = b" ... ", True

    def _parse(self, line: bytes) -> JSONRPCMessage | None:
        text = line.decode(errors="replace").removeprefix("\ufeff").rstrip()
        # What was printed with no line end is in front of the message.
        before, brace, after = text.partition("{")
        is_protocol = '"jsonrpc"' in after
        message = _message(brace + after) if is_protocol else None
        if is_protocol and not before.strip():
            return message or self._unusable(line, "is not a valid message")
        # A request there is one of ours, which the server has printed for debugging.
        message = None if isinstance(message, JSONRPCRequest) else message
        if text:
            self._on_other(before if message else text)
        return message

    def _unusable(self, line: bytes, why: str) -> JSONRPCError | None:
        """Fails the call that it answers, which would otherwise wait out its whole timeout."""
        shown = "" if why == _TOO_LONG else f": {line.decode(errors='replace')}"
        self._on_other(f"roost: a line of output {why}{shown}")
        if found := _ID_FIRST.match(line[:_ENDS]) or _ID_LAST.search(line[-_ENDS:]):
            error = ErrorData(code=INTERNAL_ERROR, message=f"the tool's reply {why}", data=UNUSABLE)
            return JSONRPCError(jsonrpc="2.0", id=int(found[1]), error=error)
        return None


def _message(text: str) -> JSONRPCMessage | None:
    """The SDK's parser has the last word, since it refuses nesting too deep for it to send on."""
    try:
        if _MAYBE_LAX.search(text):
            text = as_text(json.loads(text, parse_constant=lambda name: None))
        return jsonrpc_message_adapter.validate_json(text, by_name=False)
    except (ValueError, RecursionError):
        return None
