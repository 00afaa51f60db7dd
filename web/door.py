"""The daemon's key, and a brake on whoever keeps presenting wrong ones.

On loopback every caller has the same address, so they are told apart by their OS user.
"""

import os

import trio
from quart import request

from .access import Rule, anyone
from .errors import Forbidden, Throttled, Unauthorized
from .peer import calling_user

BURST = 100
SECONDS_A_GUESS = 1

_CREDENTIALS = ("Authorization", "X-API-Key", "x-opentool-api-key", "x-opentool-host-token")
_MESSAGE = "too many wrong keys have come from this OS user; check the key, and wait a moment"


class Door:
    """One for both ports, since both take the daemon's key."""

    def __init__(self, key: str) -> None:
        self.key = key
        self._forgiven_at: dict[int | None, float] = {}

    async def admit(self, rule: Rule) -> None:
        if rule is anyone or not any(name in request.headers for name in _CREDENTIALS):
            return await rule()
        # A limit that let the right key through would still tell it from a wrong one. The daemon's
        # own user can read the key anyway, and so is never locked out.
        if locked_out := {user for user in self._forgiven_at if self._is_spent(user)}:
            locked_out.discard(os.geteuid())
            if locked_out and await calling_user() in locked_out:
                raise Throttled(_MESSAGE)
        try:
            return await rule()
        except (Unauthorized, Forbidden):
            self._count(await calling_user())
            raise

    def _count(self, user: int | None) -> None:
        if self._is_spent(user):
            raise Throttled(_MESSAGE)
        now = trio.current_time()
        self._forgiven_at = {each: at for each, at in self._forgiven_at.items() if at > now}
        self._forgiven_at[user] = self._forgiven_at.get(user, now) + SECONDS_A_GUESS

    def _is_spent(self, user: int | None) -> bool:
        owed = self._forgiven_at.get(user, 0) - trio.current_time()
        return user in self._forgiven_at and owed > (BURST - 1) * SECONDS_A_GUESS
