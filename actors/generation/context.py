"""The part of a session that is shown to the model. The stored transcript always stays whole.

It shrinks rarely and by a lot, because each change to earlier messages spoils a provider's cache.
"""

from collections.abc import Iterable

from attrs import define, evolve

from ...state.recall import View
from ...state.records import (
    AssistantMessage,
    Message,
    StopReason,
    StoredMessage,
    ToolResult,
    UserMessage,
)
from ..errors import RequestRefused
from ..excerpt import shorten, shorten_together
from ..model import BYTES_PER_TOKEN, estimate_tokens
from .summary import Fold

LONGEST_SUMMARY = 4000
"""Tokens."""
_SHORTEST_SUMMARY = 40
_TOKENS_AROUND_SUMMARY = 70
_TRIMMED_START = 150
_TRIMMED = "\n[The rest of this old result is left out, to save room.]"
_SUMMARY_HEADING = (
    "[Part of this conversation is left out. These notes cover it, along with any work so far on "
    "the request that follows.]\n"
)


@define
class _Step:
    """A prompt, or a reply with its results. Kept or left out whole, so calls stay paired."""

    position: int
    messages: list[Message]
    failed: bool = False

    @property
    def is_prompt(self) -> bool:
        return isinstance(self.messages[0], UserMessage)


class Context:
    def __init__(self, model: str, view: View, history: Iterable[StoredMessage]) -> None:
        """The last of `history` is the prompt to answer."""
        self.view = view
        self._model = model
        self._steps: list[_Step] = []
        for stored in history:
            self._next = stored.position
            is_old = stored.position < view.trimmed_before
            self.add(_trimmed(stored.message) if is_old else stored.message)
            self._steps[-1].failed = stored.stop_reason is StopReason.ERROR
        self._prompt = self._steps[-1]
        self._has_failed_before = any(step.failed for step in self._steps)
        self._leave_out_failures()
        self._room = 0
        """Tokens for everything but the prompt, which is never cut."""

    @property
    def messages(self) -> list[Message]:
        return [*self._opening(), *(each for step in self._steps for each in self._shown(step))]

    def add(self, *messages: Message) -> None:
        for message in messages:
            if not isinstance(message, ToolResult):
                self._steps.append(_Step(self._next, []))
            self._steps[-1].messages.append(message)
            self._next += 1

    def allow(self, tokens: int) -> None:
        """For all the messages. If the prompt alone is too long, the provider gets to say so."""
        self._room = max(tokens - estimate_tokens(self._prompt.messages[0]), tokens // 4)

    def fit(self) -> Fold | None:
        """Trim old results, and if that is not enough put an outline in place of old steps."""
        if (size := self._size()) <= self._room:
            return None
        for step, following in zip(self._steps, self._steps[1:], strict=False):
            if size > self._room // 2:
                size -= self._size_of(step)
                step.messages = [*map(_trimmed, step.messages)]
                size += self._size_of(step)
                trimmed_before = max(following.position, self.view.trimmed_before)
                self.view = evolve(self.view, trimmed_before=trimmed_before)
        return None if size <= self._room * 3 // 4 else self._fold()

    def improve(self, fold: Fold, summary: str) -> None:
        self.view = evolve(self.view, summary=shorten(summary, fold.size))

    def concede(self, refusal: RequestRefused) -> bool:
        """Give something up after a refusal. False if the history is not likely to be at fault.

        No list of wordings covers every server, so a session that has failed before also counts.
        """
        if refusal.about_reasoning and any(map(_has_reasoning, self.messages)):
            # A signature stops being valid when anything before it changes, or the account does.
            reasoning_from = self.view.reasoning_from | {self._model: self._next}
            self.view = evolve(self.view, reasoning_from=reasoning_from)
        elif any(step.failed for step in self._steps):
            self.view = evolve(self.view, failures_from=self._next)
            self._leave_out_failures()
        elif (refusal.too_long or self._has_failed_before) and (size := self._size()):
            self._room = min(self._room, size) // 2
        else:
            return False
        return True

    def _fold(self) -> Fold | None:
        cut = self._cut()
        folded, kept = self._steps[:cut], self._steps[cut:]
        # What is kept has to follow from a prompt.
        opening = [] if kept and kept[0].is_prompt else [s for s in folded if s.is_prompt][-1:]
        size = min(self._room // 4 - _TOKENS_AROUND_SUMMARY, LONGEST_SUMMARY)
        messages = [each for step in folded for each in self._shown(step)]
        fold = Fold(
            self.view.summary, messages, size * BYTES_PER_TOKEN, self._room * BYTES_PER_TOKEN
        )
        summary = fold.outline() if size >= _SHORTEST_SUMMARY else ""
        start = max(kept[0].position if kept else self._next, self.view.start)
        self.view = evolve(self.view, start=start, summary=summary)
        self._steps = opening + kept
        return fold if summary else None

    def _cut(self) -> int:
        """The latest step has what the model is waiting for, so it may take more than its share."""
        size = 0
        for index in reversed(range(len(self._steps))):
            size += self._size_of(self._steps[index])
            if size > (self._room * 3 // 4 if index == len(self._steps) - 1 else self._room // 4):
                return index + 1
        return 0

    def _opening(self) -> list[Message]:
        if not self.view.summary:
            return []
        return [UserMessage(_SUMMARY_HEADING + self.view.summary), AssistantMessage("Understood.")]

    def _shown(self, step: _Step) -> list[Message]:
        """A prompt or results are cut so that their step takes about half the room at most."""
        first, *results = step.messages
        if step is self._prompt:
            return [first]
        if not isinstance(first, AssistantMessage):
            return [UserMessage(shorten(first.text, self._room // 2 * BYTES_PER_TOKEN))]
        is_stale = step.position < self.view.reasoning_from.get(self._model, 0)
        if _has_reasoning(first) and (is_stale or first.model != self._model):
            calls = tuple(evolve(call, echo=None) for call in first.calls)
            first = evolve(first, calls=calls, echo=None)
        share = max(self._room // 2 - estimate_tokens(first), self._room // 8)
        texts = shorten_together([result.text for result in results], share * BYTES_PER_TOKEN)
        return [first, *(evolve(old, text=text) for old, text in zip(results, texts, strict=True))]

    def _size(self) -> int:
        return sum(map(estimate_tokens, self._opening())) + sum(map(self._size_of, self._steps))

    def _size_of(self, step: _Step) -> int:
        return 0 if step is self._prompt else sum(map(estimate_tokens, self._shown(step)))

    def _leave_out_failures(self) -> None:
        """The step that a generation failed on is the only one that no provider has accepted."""
        limit = self.view.failures_from
        self._steps = [step for step in self._steps if not (step.failed and step.position < limit)]


def _trimmed(message: Message) -> Message:
    if isinstance(message, ToolResult) and len(message.text) > 2 * _TRIMMED_START:
        return evolve(message, text=message.text[:_TRIMMED_START] + _TRIMMED)
    return message


def _has_reasoning(message: Message) -> bool:
    if not isinstance(message, AssistantMessage):
        return False
    return bool(message.echo) or any(call.echo for call in message.calls)
