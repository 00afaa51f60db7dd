"""What the shell offers for an argument: the names that the running daemon has."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING

from .client import connect
from .errors import CommandError
from .names import short

if TYPE_CHECKING:
    from ..client import Client

Choices = list[tuple[str, str]]

_PATIENCE = 5


def _completer(
    find: Callable[["Client"], Iterable[tuple[str, str]]],
) -> Callable[[str], Choices]:
    def ask(found: Choices) -> None:
        with suppress(CommandError), connect() as client:
            found += find(client)

    def complete(incomplete: str) -> Choices:
        found: Choices = []
        asking = Thread(target=ask, args=[found], daemon=True)
        asking.start()
        asking.join(_PATIENCE)  # The shell is frozen meanwhile.
        return [
            (name, _plain(remark))
            for name, remark in found
            if name.startswith(incomplete) and name == _plain(name).replace(" ", "")
        ]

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
