"""The daemon's credentials, and a brake on whoever keeps presenting wrong keys.

On loopback every caller has the same address, so there they are told apart by their OS user.
"""

import logging
import os
import ssl
from collections.abc import Collection

import trio

from ..state.config import TlsConfig
from ..state.sign_ins import SignIns
from ..state.tls import server_context
from .access import Rule, anyone, has_guessed
from .errors import Forbidden, Throttled, Unauthorized
from .peer import name_caller

logger = logging.getLogger(__name__)

BURST = 100
SECONDS_A_GUESS = 1

_MESSAGE = "too many wrong keys have come from this caller; check the key, and wait a moment"


class Door:
    """One for all the ports, since they all take the daemon's key."""

    def __init__(self, key: str, sign_ins: SignIns) -> None:
        self.key = key
        self.sign_ins = sign_ins
        self.tls_names: Collection[str] = ()
        self._tls: ssl.SSLContext | None = None
        self._forgiven_at: dict[str, float] = {}
        self._reported: set[str] = set()

    def adopt(self, config: TlsConfig | None) -> None:
        """A port that is open keeps its names, and with no `config` its certificate too."""
        if config:
            self._tls, self.tls_names = server_context(config), self.tls_names or config.names

    def tls(self) -> ssl.SSLContext:
        assert self._tls
        return self._tls

    async def admit(self, rule: Rule) -> None:
        if rule is anyone:
            return await rule()
        # A limit that let the right key through would still tell it from a wrong one. The daemon's
        # own user can read the key anyway, and so is never locked out.
        if locked_out := {caller for caller in self._forgiven_at if self._is_spent(caller)}:
            locked_out.discard(f"OS user {os.geteuid()}")
            if locked_out and await name_caller() in locked_out:
                raise Throttled(_MESSAGE)
        try:
            return await rule()
        except (Unauthorized, Forbidden):
            if has_guessed():
                self._count(await name_caller())
            raise

    def _count(self, caller: str) -> None:
        if self._is_spent(caller):
            if caller not in self._reported:
                self._reported.add(caller)
                logger.warning("%s keeps presenting wrong keys, and is throttled", caller)
            raise Throttled(_MESSAGE)
        now = trio.current_time()
        self._forgiven_at = {each: at for each, at in self._forgiven_at.items() if at > now}
        self._reported &= self._forgiven_at.keys()
        self._forgiven_at[caller] = self._forgiven_at.get(caller, now) + SECONDS_A_GUESS

    def _is_spent(self, caller: str) -> bool:
        owed = self._forgiven_at.get(caller, 0) - trio.current_time()
        return caller in self._forgiven_at and owed > (BURST - 1) * SECONDS_A_GUESS
