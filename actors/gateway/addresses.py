"""The URIs of resources, which must each lead to one tool.

A URI stays as it is if only its own tool uses that scheme. Any other gets the tool's id in front.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from ...state.json_object import Json
from ..tool import Offer

_PREFIX = "roost://"
_WEB = ("http", "https")


class Addresses:
    def __init__(self, offers: Mapping[str, Offer]) -> None:
        self._offers = offers
        self._users: dict[str, set[str]] = defaultdict(set)
        for tool_id, offer in offers.items():
            for entry in (*offer.resources, *offer.templates):
                self._users[_scheme(entry.get("uri") or entry.get("uriTemplate", ""))].add(tool_id)

    @cached_property
    def resources(self) -> list[Json]:
        return [
            entry | {"uri": self.public(tool_id, entry["uri"])}
            for tool_id, offer in self._offers.items()
            for entry in offer.resources
        ]

    @cached_property
    def templates(self) -> list[Json]:
        return [
            entry | {"uriTemplate": self.public(tool_id, entry["uriTemplate"])}
            for tool_id, offer in self._offers.items()
            for entry in offer.templates
        ]

    def public(self, tool_id: str, uri: str) -> str:
        is_its_own = self._users.get(_scheme(uri)) == {tool_id} and not uri.startswith(_PREFIX)
        return uri if is_its_own and _scheme(uri) else f"{_PREFIX}{tool_id}/{uri}"

    def locate(self, uri: str) -> tuple[str, str] | None:
        """The tool, and the URI that it knows."""
        if uri.startswith(_PREFIX):
            tool_id, _, own = uri.removeprefix(_PREFIX).partition("/")

            return (tool_id, own) if tool_id in self._offers else None
        users = self._users.get(_scheme(uri), set())
        if len(users) > 1:  # A client may have it from before the others came.
            users = {id for id in users if any(r["uri"] == uri for r in self._offers[id].resources)}
        return (next(iter(users)), uri) if len(users) == 1 else None

    def with_public_link(self, tool_id: str, block: Json) -> Json:
        """A link to the web is for the client to fetch by itself, unless the tool serves those."""
        if block["type"] == "resource":  # It has its content, so its URI need only not mislead.
            inner = block["resource"]
            if (self.locate(inner["uri"]) or [tool_id])[0] != tool_id:
                return block | {"resource": inner | {"uri": self.public(tool_id, inner["uri"])}}
        if block["type"] != "resource_link":
            return block
        scheme = _scheme(block["uri"])
        if scheme in _WEB and tool_id not in self._users.get(scheme, ()):
            return block
        return block | {"uri": self.public(tool_id, block["uri"])}


def _scheme(uri: str) -> str:
    """Empty if it has none, or a template leaves it open."""
    scheme, colon, _ = uri.partition(":")
    return scheme.lower() if colon and "{" not in scheme else ""
