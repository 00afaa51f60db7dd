"""What several tools offer, under names that tell them apart."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import cached_property

from attrs import frozen

from ...state.json_object import Json
from ..excerpt import shorten
from ..tool import Offer, as_text
from .addresses import Addresses

SEPARATOR = "__"
LONGEST_INSTRUCTIONS = 2048
_DIGEST_LENGTH = 6


@frozen
class Shelf:
    tool_id: str
    alias: str
    offer: Offer


@frozen(eq=False)
class Item:
    tool_id: str
    entry: Json
    """As its tool gave it."""

    @property
    def name(self) -> str:
        return str(self.entry["name"])


@frozen
class Naming:
    _forbidden: str
    _longest: int

    def spell(self, name: str) -> str:
        return re.sub(self._forbidden, lambda found: "_", name)

    def fits(self, name: str) -> bool:
        return len(name) <= self._longest

    def unique(self, shelf: Shelf, name: str) -> str:
        """It depends on no other name, so that it stays while they come and go."""
        digest = hashlib.sha256(f"{shelf.tool_id}/{name}".encode()).hexdigest()[:_DIGEST_LENGTH]
        alias = shelf.alias[: max(self._longest // 4, self._longest - len(name) - 10)]
        return f"{self.spell(alias + SEPARATOR + name)[: self._longest - 7]}_{digest}"


FOR_CLIENTS = Naming(r"[^A-Za-z0-9_.-]", 128)
# What all providers take. Gemini is the one that minds how a name begins.
FOR_MODELS = Naming(r"^(?=[0-9-])|[^A-Za-z0-9_-]", 64)


class Menu:
    def __init__(self, shelves: Sequence[Shelf], naming: Naming) -> None:
        self.shelves = shelves
        self._naming = naming

    @cached_property
    def functions(self) -> dict[str, Item]:
        return self._named(lambda offer: offer.tools)

    @cached_property
    def prompts(self) -> dict[str, Item]:
        return self._named(lambda offer: offer.prompts)

    @cached_property
    def addresses(self) -> Addresses:
        return Addresses({shelf.tool_id: shelf.offer for shelf in self.shelves})

    @cached_property
    def digests(self) -> dict[str, int]:
        """Of each kind of list, for a client to be remembered by without keeping the menu."""
        lists = {
            "tools": {name: item.entry for name, item in self.functions.items()},
            "prompts": {name: item.entry for name, item in self.prompts.items()},
            "resources": [self.addresses.resources, self.addresses.templates],
        }
        return {kind: hash(as_text(entries)) for kind, entries in lists.items()}

    def instructions(self, tool_ids: Container[str] | None = None) -> str:
        """What those tools, or all, say about using them."""
        return "\n\n".join(
            f"About the functions of {shelf.alias}:\n{shorten(text, LONGEST_INSTRUCTIONS)}"
            for shelf in self.shelves
            if (text := (shelf.offer.instructions or "").strip())
            and (tool_ids is None or shelf.tool_id in tool_ids)
        )

    def _named(self, entries_of: Callable[[Offer], list[Json]]) -> dict[str, Item]:
        """A name that needs no change goes to the first that has it."""
        naming = self._naming
        wanted = [
            (f"{shelf.alias}{SEPARATOR}{name}", shelf, Item(shelf.tool_id, entry))
            for shelf in self.shelves
            for name, entry in {entry["name"]: entry for entry in entries_of(shelf.offer)}.items()
        ]
        claims = Counter(naming.spell(plain) for plain, _, _ in wanted)
        named: dict[str, Item] = {}
        for plain, shelf, item in wanted:
            name = naming.spell(plain)
            if name in named or not naming.fits(name) or (name != plain and claims[name] > 1):
                name = naming.unique(shelf, item.name)
            named.setdefault(name, item)
        return named
