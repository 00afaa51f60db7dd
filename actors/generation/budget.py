"""The caps that stop a generation which nobody is watching. No I/O."""

import json
from collections import Counter
from collections.abc import Sequence

from ...state.config import AgentConfig
from ...state.records import StopReason, ToolCall, ToolResult, Usage
from .ledger import Ledger
from .prompt import Setup


class CapReached(Exception):
    def __init__(self, reason: StopReason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Budget:
    def __init__(self, setup: Setup, config: AgentConfig, ledger: Ledger) -> None:
        self.usage = Usage(cost_usd=0)
        self._setup = setup
        self._config = config
        self._ledger = ledger
        self._repeats = Repeats()

    def spend(self, usage: Usage) -> None:
        self.usage += usage
        self._ledger.add(usage.cost_usd)

    def note_calls(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        self._repeats.note(calls, results)

    def check_turn(self, turns_taken: int) -> None:
        if turns_taken >= self._setup.max_turns:
            raise CapReached(StopReason.MAX_TURNS, f"Stopped at the turn limit of {turns_taken}.")
        name, count = self._repeats.most()
        if count >= self._config.max_repeats:
            detail = f"Stopped because the same {name} call was made {count} times to no effect."
            raise CapReached(StopReason.BUDGET, detail)

    def check_cost(self) -> None:
        """Before each request. What one will cost is only known after it."""
        for whose, spent, cap in (
            ("this chat's", self.usage.cost_usd or 0, self._setup.max_cost_usd),
            ("today's", self._ledger.today()[0], self._config.max_daily_cost_usd),
        ):
            if cap is not None and spent >= cap and not self._setup.tariff.is_free:
                detail = f"Stopped at {whose} cost limit of ${cap:g}, with ${spent:.4g} spent."
                raise CapReached(StopReason.BUDGET, detail)


class Repeats:
    """Counts since the model last tried anything new, so that it catches a cycle too.

    Running the same tests after each edit is not a repeat, nor is a call whose result has changed.
    An error counts as the same whatever its text, which may well have a time in it.
    """

    def __init__(self) -> None:
        self._known: set[tuple[str, int]] = set()
        self._counts: Counter[tuple[str, int]] = Counter()

    def note(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        made = {
            (call.name[:64], hash((_canonical(call), result.is_error or result.text)))
            for call, result in zip(calls, results, strict=True)
            if not _is_waiting(call, result)
        }
        if not made <= self._known:
            self._known |= made
            self._counts.clear()
        self._counts.update(made)

    def most(self) -> tuple[str, int]:
        return next(((name, count) for (name, _), count in self._counts.most_common(1)), ("", 0))


def _canonical(call: ToolCall) -> str:
    arguments = call.parsed_arguments
    return call.arguments if arguments is None else json.dumps(arguments, sort_keys=True)


def _is_waiting(call: ToolCall, result: ToolResult) -> bool:
    waits = bool((call.parsed_arguments or {}).get("wait"))
    return call.name == "BashOutput" and waits and not result.is_error
