"""Which of the pool's functions one generation offers its model."""

import logging
import re
from collections.abc import Collection, Sequence

import trio

from ....state.errors import Malformed
from ....state.records import ToolCall
from ...builtin.catalog import arguments_of
from ...errors import ActorError
from ...excerpt import shorten
from ...gateway import Menu, Patron
from ...model import Function, Model
from ...tool import Tool
from ..permissions import Permissions
from . import finder
from .call import PooledCall, level_of, need_of
from .wording import Worded, word_all

logger = logging.getLogger(__name__)

_CULPRITS_TRIED = 5
_LEAST_ROOM = 500
_PLACE = re.compile(r"(?:tools|function_?declarations)[.\[](\d{1,4})", re.IGNORECASE)
_REFUSED = "The provider refused the functions of the user's other tools. Say so if it matters."


class PooledFunctions:
    def __init__(self, patron: Patron, permissions: Permissions, model: Model, room: int) -> None:
        """`room` is in tokens."""
        self._patron = patron
        self._permissions = permissions
        self._model = model
        self._room = room
        self._is_gemini = "gemini" in f"{model.full_name} {model.config.base_url}".lower()
        self._strictly_typed = self._is_gemini
        self._worded_as: tuple[Menu, bool] | None = None
        self._worded: dict[str, Worded] = {}
        self._offered: list[Worded] = []
        self._promoted: list[str] = []
        self._refused: set[str] = set()
        self._all_refused = False

    async def learn(self) -> None:
        await self._patron.learn(self._may_use)

    async def choose(self, slots: int) -> list[Function]:
        """For the next request, since a tool may change its list at any time."""
        menu = self._patron.menu()
        if menu.shelves and (wording := (menu, self._strictly_typed)) != self._worded_as:
            self._worded = await trio.to_thread.run_sync(word_all, *wording)
            self._worded_as = wording
        elif not menu.shelves:
            self._worded, self._worded_as = {}, None
        usable = self._usable()
        chosen = self._within(usable, slots)
        if chosen.keys() != usable.keys():
            chosen = self._within(usable, slots - 1)
        self._offered = [chosen[name] for name in usable if name in chosen]
        left_out = [name for name in usable if name not in chosen]
        functions = [each.function for each in self._offered]
        return [*functions, finder.finder(left_out)] if left_out else functions

    def instructions(self) -> list[str]:
        """For the system prompt: what the tools that are on offer say about using them."""
        if self._all_refused:
            return [_REFUSED]
        ids = {each.item.tool_id for each in self._offered}
        said = self._worded_as[0].instructions(ids) if self._worded_as else ""
        return [shorten(said, self._room // 2)] if said else []

    def promote(self, names: Sequence[str]) -> None:
        """These are the first to get room."""
        self._promoted = list(dict.fromkeys([*names, *self._promoted]))

    def parse(self, call: ToolCall) -> PooledCall | finder.Search | None:
        """One that is known but not offered is called all the same, if that is permitted."""
        if call.name == finder.NAME and (usable := self._usable()):
            if not isinstance(query := arguments_of(call).get("query"), str):
                raise Malformed("query: must be a string")
            return finder.Search(query, [each.function for each in usable.values()], self.promote)
        if worded := self._worded.get(call.name):
            return PooledCall(self._patron, worded.item, worded.real_arguments(arguments_of(call)))
        return None

    def drop_blamed(self, refusal: str, request: Collection[Function]) -> bool:
        """Give up what a provider's refusal points to, by its name or its place in `request`."""
        places = {int(place) for place in _PLACE.findall(refusal)[-1:]}
        named = set(re.findall(r"[\w-]+", refusal))
        named |= {each.name for place, each in enumerate(request) if place in places}
        culprits = named & {each.function.name for each in self._offered}
        if not culprits or len(self._refused) >= _CULPRITS_TRIED:
            return False
        self._refused |= culprits
        logger.warning("%s refuses %s", self._model.full_name, ", ".join(sorted(culprits)))
        return True

    def take_less_room(self, *, unless_below: int) -> bool:
        """`unless_below` is in tokens."""
        if (taken := sum(each.tokens for each in self._offered)) <= max(unless_below, _LEAST_ROOM):
            return False
        self._room = max(taken // 3, _LEAST_ROOM)
        return True

    def guess(self, *, schemas_first: bool) -> bool:
        """Give up all but the plainest schemas, and then all. False once none is on offer."""
        if not self._offered:
            return False
        if schemas_first and not self._strictly_typed:
            self._strictly_typed, self._refused = True, set()
        else:
            self._all_refused = True
        return True

    def take_back_guesses(self) -> None:
        self._strictly_typed, self._all_refused, self._refused = self._is_gemini, False, set()

    def _may_use(self, tool: Tool) -> bool:
        level = level_of(tool)
        return level is not None and self._permissions.may_reach(level)

    def _usable(self) -> dict[str, Worded]:
        def is_usable(name: str, worded: Worded) -> bool:
            try:
                need = need_of(self._patron.pool, worded.item)
            except ActorError:
                return False
            return name not in self._refused and self._permissions.may_meet(need)

        worded = {} if self._all_refused else self._worded
        return {name: each for name, each in worded.items() if is_usable(name, each)}

    def _within(self, usable: dict[str, Worded], slots: int) -> dict[str, Worded]:
        chosen: dict[str, Worded] = {}
        room = self._room
        promoted = {name: usable[name] for name in self._promoted if name in usable}
        for name, worded in (promoted | usable).items():
            if name in promoted and worded.tokens > room:
                worded = worded.in_outline
            if len(chosen) < slots and worded.tokens <= room:
                chosen[name], room = worded, room - worded.tokens
        return chosen
