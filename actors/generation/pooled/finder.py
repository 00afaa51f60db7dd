"""How a model gets at the functions that there is no room to offer it."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from attrs import frozen

from ...builtin.errand import Errand
from ...excerpt import shorten
from ...gateway import SEPARATOR
from ...model import Function

NAME = "FindFunctions"
MATCHES = 8

_QUERY = {"type": "string", "description": "Words for what it should do, or a tool's name."}
_SUMMARY = 200
_TOOLS_NAMED = 1500


def finder(left_out: Collection[str]) -> Function:
    counts = Counter(name.partition(SEPARATOR)[0] for name in left_out)
    where = ", ".join(f"{alias} ({count})" for alias, count in counts.items())
    return Function(
        NAME,
        "Search the functions that there is no room to list, and add the best matches to those "
        f"that you can call. They are of these tools: {shorten(where, _TOOLS_NAMED)}.",
        {"type": "object", "properties": {"query": _QUERY}, "required": ["query"]},
    )


@frozen
class Search:
    _query: str
    _functions: Collection[Function]
    _promote: Callable[[list[str]], None]

    async def run(self, errand: Errand) -> str:
        words = set(re.findall(r"[^\W_]+", self._query.lower()))
        scored = [(score, each) for each in self._functions if (score := _score(each, words))]
        best = [each for _, each in sorted(scored, key=lambda pair: -pair[0])[:MATCHES]]
        self._promote([each.name for each in best])
        lines = [f"{f.name}: {' '.join(f.description.split())[:_SUMMARY]}" for f in best]
        return "\n".join(["You can now call these:", *lines]) if best else "No function matches."


def _score(function: Function, words: set[str]) -> int:
    name, description = function.name.lower(), function.description.lower()
    return sum(3 * (word in name) + (word in description) for word in words)
