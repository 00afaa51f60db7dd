"""Who may call: no web page at all, and others as each route's rule says."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from quart import current_app, g, request

from ..state.tokens import is_among
from .errors import Forbidden, Unauthorized

Rule = Callable[[], Awaitable[None]]
"""Raises to refuse the current request."""

View = TypeVar("View", bound=Callable[..., Any])

KEY_SETTING = "ROOST_KEY"
# Any port, so that a forwarded one works. DNS rebinding needs a name of the page's own.
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]{1,5})?", re.I)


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
    if not has_daemon_key():
        raise Unauthorized("unauthorized")


def has_daemon_key() -> bool:
    bearer = re.sub(r"(?i)^bearer +", "", request.headers.get("Authorization", ""))
    return is_known(bearer or request.headers.get("X-API-Key", ""), is_daemon_key)


def is_known(presented: str, *tests: Callable[[str], bool]) -> bool:
    """Whether a credential passes any test. One that passes none is noted as a guess."""
    known = bool(presented) and any(test(presented) for test in tests)
    g.has_guessed = has_guessed() or (bool(presented) and not known)
    return known


def has_guessed() -> bool:
    return bool(g.get("has_guessed"))


def is_daemon_key(presented: str) -> bool:
    return is_among(presented, [current_app.config[KEY_SETTING]])


def refuse_web_pages() -> None:
    headers = request.headers
    host = headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        raise Forbidden("the Host header must be 127.0.0.1 or localhost")
    if any(origin.lower() != f"http://{host.lower()}" for origin in headers.getlist("Origin")):
        raise Forbidden("requests from another origin are refused")
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Forbidden("requests from another site are refused")
