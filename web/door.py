"""The daemon's key, and a brake on whoever keeps presenting wrong ones.

On loopback every caller has the same address, so they are told apart by their OS user.
"""

import logging
import os

import trio

from .access import Rule, anyone, has_guessed
from .errors import Forbidden, Throttled, Unauthorized
from .peer import calling_user

logger = logging.getLogger(__name__)

BURST = 100
SECONDS_A_GUESS = 1

_MESSAGE = "too many wrong keys have come from this OS user; check the key, and wait a moment"


class Door:
    """One for both ports, since both take the daemon's key."""

    def __init__(self, key: str) -> None:
        self.key = key
        self._forgiven_at: dict[int | None, float] = {}
        self._reported: set[int | None] = set()

    async def admit(self, rule: Rule) -> None:
        if rule is anyone:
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
            if has_guessed():
                self._count(await calling_user())
            raise

    def _count(self, user: int | None) -> None:
        if self._is_spent(user):
            if user not in self._reported:
                self._reported.add(user)
                logger.warning("OS user %s keeps presenting wrong keys, and is throttled", user)
            raise Throttled(_MESSAGE)
        now = trio.current_time()
        self._forgiven_at = {each: at for each, at in self._forgiven_at.items() if at > now}
        self._reported &= self._forgiven_at.keys()
        self._forgiven_at[user] = self._forgiven_at.get(user, now) + SECONDS_A_GUESS

    def _is_spent(self, user: int | None) -> bool:
        owed = self._forgiven_at.get(user, 0) - trio.current_time()
        return user in self._forgiven_at and owed > (BURST - 1) * SECONDS_A_GUESS
