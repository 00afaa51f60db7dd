"""What an OpenTool server's replies mean, for each of the ways in which its SDKs write them."""

import json
import re
from collections.abc import Iterator

from attrs import frozen

from ....state.errors import Malformed
from ....state.json_object import Json
from ....state.strict import parse_json
from ...errors import CallFailed
from ...redaction import Redactor

QUOTED = 2000
_ESCAPED_FRAME = re.compile(r"(\w+)\\ndata:(.*)", re.S)


@frozen
class Replies:
    redact: Redactor

    def parse(self, text: str | bytes) -> Json:
        try:
            # Dart and JavaScript write half a pair when they cut a string through an emoji.
            reply = parse_json(text, half_surrogates=True)
        except Malformed as error:
            raise CallFailed(f"the tool's reply is {error}: {self.quote(text)}") from None
        if not isinstance(reply, dict):
            raise CallFailed(f"the tool's reply is not a JSON object: {self.quote(reply)}")
        return reply

    def result(self, reply: Json) -> Json:
        """A failure comes with an empty result too. Go's may be any value, or be left out."""
        if reply.get("error") or not reply.keys() & {"result", "jsonrpc"}:
            raise self.failure(reply)
        result = reply.get("result")
        return result if isinstance(result, dict) else {} if result is None else {"result": result}

    def failure(self, reply: Json) -> CallFailed:
        error = reply.get("error") or reply
        if not isinstance(error, dict):
            return CallFailed(self.quote(error))
        message = error.get("message") or f"the tool gave no result, but {self.quote(error)}"
        return CallFailed(self.quote(message), error.get("code"))

    def quote(self, value: object) -> str:
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        return self.redact(value if isinstance(value, str) else json.dumps(value))[:QUOTED].strip()


def frames(event: str, data: str) -> Iterator[tuple[str, str]]:
    """Python's SDK writes a backslash and an n for each line end, so all is one event's name."""
    if "\\n" not in event:
        yield event.lower(), data
        return
    for frame in event.removesuffix("\\n\\n").split("\\n\\nevent:"):
        found = _ESCAPED_FRAME.fullmatch(frame)
        yield (found[1], found[2]) if found else ("data", frame)
