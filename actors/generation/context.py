"""The part of a session that is shown to the model. The stored transcript always stays whole.

It shrinks rarely and by a lot, because each change to earlier messages spoils a provider's cache.
"""

import sys
from collections.abc import Iterable

from attrs import evolve

from ...state.recall import View
from ...state.records import (
    AssistantMessage,
    Message,
    StopReason,
    StoredMessage,
    ToolResult,
    UserMessage,
)
from ..errors import Objection
from ..excerpt import shorten
from ..model import BYTES_PER_TOKEN, estimate_tokens
from .steps import Step, trimmed
from .summary import Fold

LONGEST_SUMMARY = 4000
LEAST_ROOM = 500
"""Tokens. With less, the model would go on working without seeing what its calls had done."""
_TOKENS_AROUND_SUMMARY = 70
_SUMMARY_HEADING = (
    "[Part of this conversation is left out. These notes cover it, along with any work so far on "
    "the request that follows.]\n"
)


class Context:
    def __init__(self, model: str, view: View, history: Iterable[StoredMessage]) -> None:
        """The last of `history` is the prompt to answer."""
        self.view = view
        self.is_tentative = False
        """It has given up something that it may not have had to, until a reply shows otherwise."""
        self._model = model
        self._steps: list[Step] = []
        self._unproven: list[Step] = []
        """Those that no provider has yet answered, and so the ones to suspect."""
        self._follows_failure = False
        self._must_fold = False
        self._room = LEAST_ROOM
        """Tokens for everything but the prompt, which is never cut."""
        for stored in history:
            self._load(stored)
        self._prompt = self._steps[-1]
        self._end = self._prompt.end
        for step in self._steps:
            if step.position in view.withheld:
                step.withhold()

    @property
    def messages(self) -> list[Message]:
        return [*self._opening(), *(each for step in self._steps for each in self._shown(step))]

    def add(self, reply: AssistantMessage, *results: ToolResult) -> None:
        self.is_tentative = False
        self._append(self._end, reply, is_complete=True)
        for result in results:
            self._steps[-1].add(result)
        self._end = self._steps[-1].end

    def allow(self, tokens: int) -> None:
        """For all the messages. If the prompt alone is too long, the provider gets to say so."""
        left = tokens - self._prompt.within(sys.maxsize)[1]
        self._room = max(left, tokens // 4, LEAST_ROOM)
        self.is_tentative = left < self._room

    def fit(self) -> Fold | None:
        """Trim old results, and if that is not enough put an outline in place of old steps."""
        if self._must_fold:
            self._must_fold = False
            return self._fold(len(self._steps) - 1)
        if (size := self._size()) <= self._room:
            return None
        for step in self._steps[:-1]:
            if size > self._room // 2:
                size -= self._size_of(step)
                step.trim()
                size += self._size_of(step)
                self.view = evolve(
                    self.view, trimmed_before=max(step.end, self.view.trimmed_before)
                )
        return None if size <= self._room * 3 // 4 else self._fold(self._cut())

    def improve(self, fold: Fold, summary: str) -> None:
        self.view = evolve(self.view, summary=shorten(summary, fold.size))

    def concede(self, objection: Objection) -> bool:
        """Give something up after a refusal. False if the history is not likely to be at fault."""
        self.is_tentative = True
        if objection is Objection.REASONING and self._drop_reasoning():
            return True
        if objection is Objection.LENGTH and self._shrink():
            return True
        # One refusal may be about anything. A second in a row must not repeat for ever.
        if not self._follows_failure:
            return False
        if self._withhold([step for step in self._unproven if step is not self._prompt]):
            return True
        self._must_fold = len(self._steps) > 1
        if self._must_fold or not self.view.summary:
            return self._must_fold
        self.view = evolve(self.view, summary="")
        return True

    def withhold_latest(self) -> list[int]:
        """A provider that has flagged something goes on refusing for as long as it is sent."""
        self._withhold(self._unproven)
        return self.view.withheld

    def _load(self, stored: StoredMessage) -> None:
        position, message, view = stored.position, stored.message, self.view
        failed = stored.stop_reason is StopReason.ERROR
        if isinstance(message, ToolResult):
            is_old = position < view.trimmed_before
            self._steps[-1].add(trimmed(message) if is_old else message)
        else:
            self._append(position, message, is_complete=not failed)
        if isinstance(message, AssistantMessage):
            is_stale = position < view.reasoning_from.get(self._model, 0)
            if is_stale or message.model != self._model:
                self._steps[-1].drop_reasoning()
        self._follows_failure |= failed

    def _append(self, position: int, message: Message, *, is_complete: bool) -> None:
        if isinstance(message, AssistantMessage) and is_complete:
            self._unproven, self._follows_failure = [], False
        self._steps.append(step := Step(position, message))
        if not (isinstance(message, AssistantMessage) and is_complete and not message.calls):
            self._unproven.append(step)

    def _drop_reasoning(self) -> bool:
        """A signature stops being valid when anything before it changes, or the account does."""
        since = self._prompt.position  # Gemini insists on those of the calls since the prompt.
        dropped = [
            step.drop_reasoning(and_signatures=step.position < since) for step in self._steps
        ]
        reasoning_from = self.view.reasoning_from | {self._model: self._end}
        self.view = evolve(self.view, reasoning_from=reasoning_from)
        return any(dropped)

    def _shrink(self) -> bool:
        size = self._size()
        earlier = (step for step in self._unproven if step.is_prompt and step is not self._prompt)
        huge = [step for step in earlier if self._size_of(step) > max(size // 2, LEAST_ROOM)]
        if self._follows_failure and self._withhold(huge):
            return True
        if min(size, self._room) <= LEAST_ROOM:
            return False
        self._room = max(min(size, self._room) // 2, LEAST_ROOM)
        return True

    def _withhold(self, steps: list[Step]) -> bool:
        new = [step for step in steps if step.position not in self.view.withheld]
        for step in new:
            step.withhold()
        kept = [position for position in self.view.withheld if position >= self._steps[0].position]
        self.view = evolve(self.view, withheld=[*kept, *(step.position for step in new)])
        return bool(new)

    def _fold(self, cut: int) -> Fold:
        folded, kept = self._steps[:cut], self._steps[cut:]
        # What is kept has to follow from a prompt.
        opening = [] if kept and kept[0].is_prompt else [s for s in folded if s.is_prompt][-1:]
        size = min(self._room // 4 - _TOKENS_AROUND_SUMMARY, LONGEST_SUMMARY) * BYTES_PER_TOKEN
        messages = [each for step in folded for each in self._shown(step)]
        fold = Fold(self.view.summary, messages, size, self._room * BYTES_PER_TOKEN)
        start = max(kept[0].position if kept else self._end, self.view.start)
        self.view = evolve(self.view, start=start, summary=fold.outline())
        self._steps = opening + kept
        self._unproven = [step for step in self._unproven if step in self._steps]
        return fold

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

    def _shown(self, step: Step) -> list[Message]:
        return step.within(sys.maxsize if step is self._prompt else self._room // 2)[0]

    def _size(self) -> int:
        return sum(map(estimate_tokens, self._opening())) + sum(map(self._size_of, self._steps))

    def _size_of(self, step: Step) -> int:
        return 0 if step is self._prompt else step.within(self._room // 2)[1]
