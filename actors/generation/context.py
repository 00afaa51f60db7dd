"""The part of a session that is shown to the model. The stored transcript always stays whole."""

from collections import deque
from collections.abc import Iterable

from ...state.records import AssistantMessage, Message, UserMessage

# Real tokenisers give about four bytes a token for prose and three for code.
_BYTES_PER_TOKEN = 3
_TOKENS_PER_MESSAGE = 4
# The rest is for the system prompt, the tool descriptions and the reply.
_SHARE_OF_WINDOW = 0.75


def estimate_tokens(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        calls = message.calls if isinstance(message, AssistantMessage) else ()
        size = len(message.text.encode()) + sum(len(call.arguments.encode()) for call in calls)
        total += size // _BYTES_PER_TOKEN + _TOKENS_PER_MESSAGE
    return total


class Context:
    """Whole exchanges, each a prompt and all that followed, so that calls keep their results."""

    def __init__(self, history: Iterable[Message]) -> None:
        self.shortened = False
        self._exchanges: deque[list[Message]] = deque()
        for message in history:
            self.add(message)

    @property
    def messages(self) -> list[Message]:
        return [message for exchange in self._exchanges for message in exchange]

    def add(self, message: Message) -> None:
        if isinstance(message, UserMessage):
            self._exchanges.append([])
        self._exchanges[-1].append(message)

    def fit(self, window: int) -> None:
        excess = estimate_tokens(self.messages) - window * _SHARE_OF_WINDOW
        while excess > 0 and len(self._exchanges) > 1:
            excess -= estimate_tokens(self._drop_oldest())

    def halve(self) -> bool:
        """Drop the older half. False if only the current exchange was left."""
        count = len(self._exchanges) // 2
        for _ in range(count):
            self._drop_oldest()
        return count > 0

    def _drop_oldest(self) -> list[Message]:
        self.shortened = True
        return self._exchanges.popleft()
