"""What a person may type for an id, and what is shown for one."""

import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, TypeVar

from .errors import CommandError

if TYPE_CHECKING:
    from ..client import Client

T = TypeVar("T")

SHORTEST_PREFIX = 4
_SHOWN = 8
_CHOICES_SHOWN = 8
_LONGEST_SEARCH = 256
_GENERATED = re.compile(r"([a-z]+-)([0-9a-f]{12,})")
_LISTED_BY = {"session": "sessions list", "approval": "approve"}


def short(id: str) -> str:
    return parts[2][:_SHOWN] if (parts := _GENERATED.fullmatch(id)) else id


def choose(kind: str, wanted: str, items: Collection[T], names: Callable[[T], list[str]]) -> T:
    """The one item that goes by that name. Its names run from its id, which wins, to its best."""
    found = [item for item in items if wanted == names(item)[0]] or [
        item for item in items if wanted in names(item) or _is_prefix(wanted, names(item)[0])
    ]
    if not found:
        listing = _LISTED_BY.get(kind, f"{kind} list")
        raise CommandError(f"there is no {kind} {wanted!r}; see `roost {listing}`")
    if len(found) > 1:
        ids = [f"{names(item)[0]} ({names(item)[-1]})" for item in found[:_CHOICES_SHOWN]]
        more = " and others" * (len(found) > _CHOICES_SHOWN)
        raise CommandError(
            f"more than one {kind} is called {wanted!r}; choose from {', '.join(ids)}{more}"
        )
    return found[0]


def find_tool(client: "Client", wanted: str) -> str:
    return choose("tool", wanted, client.tools.statuses(), lambda tool: [tool.id, tool.alias]).id


def find_session(client: "Client", wanted: str) -> str:
    from ..client import ApiError

    try:
        return str(client.sessions.get(wanted)["id"])
    except ApiError as error:
        if error.status != 404:
            raise
    likely = client.sessions.latest(10_000, search=wanted[:_LONGEST_SEARCH])
    return choose("session", wanted, likely, lambda each: [each.session_id, each.name]).session_id


def _is_prefix(wanted: str, id: str) -> bool:
    """Only of a generated id: `note` must not remove the tool `notes`."""
    if not (parts := _GENERATED.fullmatch(id)):
        return False
    digits = wanted.lower().removeprefix(parts[1])
    return len(digits) >= SHORTEST_PREFIX and parts[2].startswith(digits)
