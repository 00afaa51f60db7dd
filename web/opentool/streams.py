"""Events as OpenTool's clients read them."""

import json
from collections.abc import Awaitable, Callable

from quart import Response

from ...state.strict import unstructure
from .. import sse
from .failures import Failure, describe

Producer = Callable[[sse.Send], Awaitable[None]]


def event(name: str, payload: object) -> str:
    """Those clients take a space after the colon for part of the name, and fail on a raw U+2028."""
    return f"event:{name}\ndata:{json.dumps(unstructure(payload), separators=(',', ':'))}\n\n"


def stream(produce: Producer, ending: Callable[[Failure], str]) -> Response:
    """If `produce` raises, the stream's last frames are those that `ending` gives."""

    async def produce_or_report(send: sse.Send) -> None:
        try:
            await produce(send)
        except Exception as error:
            await send(ending(describe(error)))

    return sse.stream(sse.Produced(produce_or_report, heartbeat=": ping\n\n"))


async def held_back(produce: Producer) -> Response:
    """The whole stream at once, or else what `produce` raises."""
    frames: list[str] = []

    async def keep(frame: str) -> None:
        frames.append(frame)

    await produce(keep)
    return sse.stream("".join(frames))
