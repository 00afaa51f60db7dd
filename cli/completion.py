"""What the shell offers for an argument: the names that the running daemon has."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from .client import connect
from .errors import CommandError
from .names import short

if TYPE_CHECKING:
    from ..client import Client

Choices = list[tuple[str, str]]


def _completer(
    find: Callable[["Client"], Iterable[tuple[str, str]]],
) -> Callable[[str], Choices]:
    def complete(incomplete: str) -> Choices:
        with suppress(CommandError), connect() as client:
            return [
                (name, _plain(remark))
                for name, remark in find(client)
                if name.startswith(incomplete) and name == _plain(name).replace(" ", "")
            ]
        return []

    return complete


def _plain(text: str) -> str:
    """The scripts of some shells evaluate what they are given."""
    return "".join(each if each.isalnum() or each in "._-@" else " " for each in text)


tools = _completer(lambda client: ((t.alias, t.state) for t in client.tools.statuses()))
servers = _completer(lambda client: ((s.alias, s.version) for s in client.servers.all()))
sessions = _completer(lambda c: ((short(s.session_id), s.name) for s in c.sessions.latest(200)))
approvals = _completer(lambda c: ((short(a.id), a.action) for a in c.agents.approvals()))


def levels() -> list[str]:
    from ..state.autonomy import Autonomy

    return [level.value for level in Autonomy]
