"""API keys for OpenTool's clients."""

from contextlib import nullcontext
from typing import Any

from attrs import frozen

from ..state.strict import structure
from ..state.tokens import issue_sudo_token
from .connection import Connection, segment
from .errors import translating_file_errors
from .models import ApiKey


@frozen
class Keys:
    """Without a `sudo_token`, each method writes one to `~/.opentool` for the daemon to check."""

    _opentool: Connection

    def create(self, name: str | None = None, *, sudo_token: str | None = None) -> ApiKey:
        return structure(self._request("POST", "/apiKey", sudo_token, {"name": name}), ApiKey)

    def all(self, *, sudo_token: str | None = None) -> list[ApiKey]:
        return structure(self._request("GET", "/apiKeys", sudo_token), list[ApiKey])

    def delete(self, key: str, *, sudo_token: str | None = None) -> None:
        self._request("DELETE", f"/apiKey/{segment(key)}", sudo_token)

    @translating_file_errors()
    def _request(self, method: str, path: str, sudo_token: str | None, body: object = None) -> Any:
        with nullcontext(sudo_token) if sudo_token else issue_sudo_token() as token:
            headers = {"x-opentool-sudo-token": token}
            return self._opentool.request(method, path, body=body, headers=headers)
