"""The access rules of the OpenTool port."""

import os
from collections.abc import Callable
from functools import partial

from attrs import field, frozen

from ...state.api_keys import ApiKeys
from ...state.tokens import HOST_TOKEN_VARIABLE, is_among, spend_sudo_token
from ..access import has_daemon_key, is_daemon_key, is_known
from ..errors import Forbidden
from ..peer import calling_user, incoming

_API_KEY = "x-opentool-api-key"
_HOST_TOKEN = "x-opentool-host-token"
_SUDO_TOKEN = "x-opentool-sudo-token"


@frozen
class Gate:
    api_keys: ApiKeys
    host_token: str | None = field(repr=False)

    async def own_user(self) -> None:
        """OpenTool's clients send no credential on most routes, although those routes run code."""
        if has_daemon_key() or self._has_api_key() or await calling_user() == os.geteuid():
            return
        raise Forbidden(f"a caller other than the daemon's own OS user needs a key in {_API_KEY}")

    async def api_key_holder(self) -> None:
        if not self._has_api_key():
            raise Forbidden(f"this route needs an API key in {_API_KEY}; see `roost key create`")

    async def subscriber(self) -> None:
        if not self._has_host_token():
            await self.api_key_holder()

    async def host(self) -> None:
        if not self._has_host_token():
            raise Forbidden(
                f"{_HOST_TOKEN} must be the token in the file that {HOST_TOKEN_VARIABLE} named "
                "when the daemon started"
            )

    async def sudo(self) -> None:
        if not (token := incoming().headers.get(_SUDO_TOKEN)):
            raise Forbidden(f"this route needs a single-use token in {_SUDO_TOKEN}")
        spend_sudo_token(token)

    def revocation_check(self) -> Callable[[], bool]:
        """For a stream, which may outlast the API key that opened it."""
        presented = incoming().headers.get(_API_KEY, "")
        is_revocable = self.api_keys.accepts(presented) and not self._has_host_token()
        return lambda: is_revocable and not self.api_keys.accepts(presented)

    def _has_api_key(self) -> bool:
        return is_known(incoming().headers.get(_API_KEY, ""), is_daemon_key, self.api_keys.accepts)

    def _has_host_token(self) -> bool:
        tokens = [self.host_token] if self.host_token else []
        return is_known(incoming().headers.get(_HOST_TOKEN, ""), partial(is_among, known=tokens))
