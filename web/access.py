"""Who may call: no web page but the dashboard, and others as each route's rule says."""

import re
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar

from quart import current_app, g

from ..state.sign_ins import SignIns
from ..state.tokens import is_among
from .errors import Forbidden, Unauthorized
from .peer import calling_user, incoming, is_encrypted

Rule = Callable[[], Awaitable[None]]
"""Raises to refuse the current request."""

View = TypeVar("View", bound=Callable[..., Any])

KEY_SETTING = "ROOST_KEY"
SIGN_INS_SETTING = "ROOST_SIGN_INS"
TOKEN_PROTOCOL = "token."
"""A browser can put no header on a WebSocket, but for the names of its protocols."""

# Any port, so that a forwarded one works. DNS rebinding needs a name of the page's own.
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:]+))(?::[0-9]{1,5})?")
_LOOPBACK = re.compile(r"localhost|127(\.[0-9]{1,3}){3}|::1")


def allow(rule: Rule) -> Callable[[View], View]:
    """Every view needs this, or it cannot be registered."""

    def mark(view: View) -> View:
        vars(view)["access_rule"] = rule
        return view

    return mark


def rule_of(view: object) -> Rule | None:
    return getattr(view, "access_rule", None)


async def anyone() -> None:
    pass


async def key_holder() -> None:
    """A browser that has signed in counts as one."""
    if token := _sign_ins().check(_presented()):
        if token.user == await calling_user():
            return
        raise Unauthorized("unauthorized")
    await key_itself()


async def key_itself() -> None:
    if not has_daemon_key():
        raise Unauthorized("unauthorized")


def pass_check() -> Callable[[], bool]:
    """For a stream, which may outlast the token that opened it."""
    sign_ins, presented = _sign_ins(), _presented()
    is_key = is_daemon_key(presented)
    return lambda: is_key or sign_ins.check(presented) is not None


def has_daemon_key() -> bool:
    return is_known(_presented(), is_daemon_key)


def is_known(presented: str, *tests: Callable[[str], bool]) -> bool:
    """Whether a credential passes any test. One that passes none is noted as a guess."""
    known = bool(presented) and any(test(presented) for test in tests)
    g.has_guessed = has_guessed() or (bool(presented) and not known)
    return known


def has_guessed() -> bool:
    return bool(g.get("has_guessed"))


def is_daemon_key(presented: str) -> bool:
    return is_among(presented, [current_app.config[KEY_SETTING]])


def refuse_web_pages(tls_names: Collection[str]) -> None:
    headers, encrypted = incoming().headers, is_encrypted()
    host = headers.get("Host", "").lower()
    name = (parts[1] or parts[2]) if (parts := _HOST.fullmatch(host)) else ""
    if not (_LOOPBACK.fullmatch(name) or (encrypted and name in tls_names)):
        known = "one of tls.names" if encrypted else "127.0.0.1 or localhost"
        raise Forbidden(f"the Host header must be {known}")
    own_origin = f"https://{host}" if encrypted else f"http://{host}"
    if any(origin.lower() != own_origin for origin in headers.getlist("Origin")):
        raise Forbidden("requests from another origin are refused")
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Forbidden("requests from another site are refused")


def _presented() -> str:
    headers = incoming().headers
    bearer = re.sub(r"(?i)^bearer +", "", headers.get("Authorization", ""))
    protocols = headers.get("Sec-WebSocket-Protocol", "").partition(TOKEN_PROTOCOL)[2]
    return bearer or headers.get("X-API-Key") or protocols.partition(",")[0].strip()


def _sign_ins() -> SignIns:
    sign_ins: SignIns = current_app.config[SIGN_INS_SETTING]
    return sign_ins
