"""How a browser gets in without ever seeing the key: a one-time code, traded for a token.

A token is signed and not stored, so it outlasts a restart. Either may be bound to one OS user,
because on loopback another user can read a command line, or take the port of a stopped daemon.
"""

import hmac
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from .errors import CodeRefused
from .files import explaining_errors, replace_text
from .tokens import is_among

CODE_LIFETIME = 600
TOKEN_LIFETIME = 30 * 86400
MAX_CODES = 100

_TOKEN = re.compile(r"(browser\.([0-9]{1,12})\.([0-9]{1,10}|remote))\.([0-9a-f]{64})")


@frozen
class Pass:
    """A code or a token."""

    text: str
    expires_at: float
    user: int | None
    """For a code, None is anybody. For a token, it is a caller who cannot be known, as over TLS."""


class SignIns:
    def __init__(self, secret_file: Path, key: str) -> None:
        self._secret_file = secret_file
        self._key = key
        self._codes: list[Pass] = []
        self._secret = b""
        with explaining_errors(f"read {secret_file}"), suppress(FileNotFoundError):
            self._secret = secret_file.read_bytes()

    def make_code(self, user: int | None) -> Pass:
        code = Pass(secrets.token_urlsafe(24), time.time() + CODE_LIFETIME, user)
        self._codes = [*self._codes[1 - MAX_CODES :], code]
        return code

    def trade(self, presented: str, user: int | None) -> Pass:
        """This never awaits, so that two requests cannot both pass on one code."""
        code = next((each for each in self._codes if is_among(presented, [each.text])), None)
        if code is None or code.expires_at < time.time():
            raise CodeRefused("that link has been used or has expired; `roost open` gives another")
        if code.user not in (None, user):
            raise CodeRefused(
                "that link is for another OS user; `roost open --print` gives one for any browser"
            )
        if not self._secret:
            with explaining_errors(f"write {self._secret_file}"):
                replace_text(self._secret_file, secret := secrets.token_hex(32))
            self._secret = secret.encode()
        self._codes.remove(code)
        expires_at = int(time.time()) + TOKEN_LIFETIME
        claim = f"browser.{expires_at}.{'remote' if user is None else user}"
        return Pass(f"{claim}.{self._sign(claim)}", expires_at, user)

    def check(self, presented: str) -> Pass | None:
        """None unless it is a token of this daemon's that still holds."""
        if not (self._secret and (parts := _TOKEN.fullmatch(presented))):
            return None
        claim, expires_at, user, signature = parts.groups()
        if not is_among(signature, [self._sign(claim)]) or int(expires_at) < time.time():
            return None
        return Pass(presented, int(expires_at), None if user == "remote" else int(user))

    def revoke_all(self) -> None:
        self._secret, self._codes = b"", []
        with explaining_errors(f"remove {self._secret_file}"):
            self._secret_file.unlink(missing_ok=True)

    def _sign(self, claim: str) -> str:
        """With the key too, so that a new key signs every browser out."""
        return hmac.new(self._secret, f"{self._key} {claim}".encode(), "sha256").hexdigest()


def link(url: str, code: str) -> str:
    """A fragment is never sent, so it reaches no log."""
    return f"{url}/#code={code}"
