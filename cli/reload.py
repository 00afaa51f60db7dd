"""`roost reload`."""

from ..client import ApiError
from ..client.tools import ToolChanges
from .client import connect
from .errors import CommandError
from .output import print_json
from .terminal import printable


def reload(*, as_json: bool) -> None:
    with connect() as client:
        try:
            changes = client.reload()
        except ApiError as error:
            unchanged = "\nnothing has changed" * (error.code == "invalid_configuration")
            raise CommandError(f"{error}{unchanged}") from None
    (print_json if as_json else _print_changes)(changes)
    if changes.failing:
        raise CommandError("\n".join(f"{id} {why}" for id, why in changes.failing.items()))


def _print_changes(changes: ToolChanges) -> None:
    print("The configuration is reloaded.")
    for heading, names in (
        ("Added", changes.added),
        ("Removed", changes.removed),
        ("Changed, and restarted if running", changes.replaced),
        ("Changed with no restart", changes.adjusted),
        ("Waiting for the daemon to be restarted", changes.needs_restart),
    ):
        if names:
            print(printable(f"{heading}: {', '.join(names)}"))
