"""The part of a session that is shown to the model. The stored transcript always stays whole."""

from collections.abc import Iterable

from attrs import Factory, define

from ...state.records import AssistantMessage, Message, StopReason, StoredMessage, UserMessage

# Real tokenisers give about four bytes a token for prose and three for code.
_BYTES_PER_TOKEN = 3
_TOKENS_PER_MESSAGE = 4
# The rest is for the system prompt, the tool descriptions and the reply.
_SHARE_OF_WINDOW = 0.75


def estimate_tokens(message: Message) -> int:
    calls = message.calls if isinstance(message, AssistantMessage) else ()
    size = len(message.text.encode()) + sum(len(call.arguments.encode()) for call in calls)
    return size // _BYTES_PER_TOKEN + _TOKENS_PER_MESSAGE


@define
class _Exchange:
    """A prompt and all that followed it. Kept or left out whole, so calls keep their results."""

    messages: list[Message] = Factory(list)
    tokens: int = 0
    failed: bool = False


class Context:
    def __init__(self, history: Iterable[StoredMessage]) -> None:
        self.shortened = False
        self._earlier: list[_Exchange] = []
        self._current = _Exchange()
        for stored in history:
            self.add(stored.message)
            self._current.failed = stored.stop_reason is StopReason.ERROR
        self._has_failed_before = any(exchange.failed for exchange in self._earlier)

    @property
    def messages(self) -> list[Message]:
        return [each for exchange in (*self._earlier, self._current) for each in exchange.messages]

    @property
    def tokens(self) -> int:
        return sum(exchange.tokens for exchange in (*self._earlier, self._current))

    def add(self, message: Message) -> None:
        if isinstance(message, UserMessage) and self._current.messages:
            self._earlier.append(self._current)
            self._current = _Exchange()
        self._current.messages.append(message)
        self._current.tokens += estimate_tokens(message)

    def fit(self, window: int) -> None:
        self._keep_newest(window * _SHARE_OF_WINDOW - self._current.tokens)

    def shed(self, *, too_long: bool) -> bool:
        """Leave something out after a refusal. False if the history is not likely to be at fault.

        No list of wordings covers every server, so a session that has failed before also counts.
        """
        before = len(self._earlier)
        if any(exchange.failed for exchange in self._earlier):
            self._keep([exchange for exchange in self._earlier if not exchange.failed])
        elif too_long or self._has_failed_before:
            self._keep_newest((self.tokens - self._current.tokens) / 2)
        return len(self._earlier) < before

    def _keep_newest(self, budget: float) -> None:
        kept, room = [], budget
        # One that could never fit is skipped, or it would hide everything before it.
        for exchange in (each for each in reversed(self._earlier) if each.tokens <= budget):
            if (room := room - exchange.tokens) < 0:
                break
            kept.append(exchange)
        self._keep(kept[::-1])

    def _keep(self, exchanges: list[_Exchange]) -> None:
        self.shortened |= len(exchanges) < len(self._earlier)
        self._earlier = exchanges
