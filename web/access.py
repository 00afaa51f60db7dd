"""Who may call: no web page at all, and others only with the key. A route is closed by default."""

import hmac
import re
from collections.abc import Callable
from typing import TypeVar

from quart import Quart, request
from werkzeug.datastructures import Headers

from .errors import Forbidden, Unauthorized

View = TypeVar("View", bound=Callable[..., object])

# Any port, so that a forwarded one works. DNS rebinding needs a name of the page's own.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.I)
_public_views: set[object] = set()


def public(view: View) -> View:
    """Open a route to callers without the key."""
    _public_views.add(view)
    return view


def protect(app: Quart, key: str) -> None:
    @app.before_request
    async def admit() -> None:
        _refuse_web_pages(request.headers)
        if app.view_functions.get(request.endpoint or "") not in _public_views:
            _require_key(request.headers, key)


def _refuse_web_pages(headers: Headers) -> None:
    host = headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        raise Forbidden("the Host header must be 127.0.0.1 or localhost")
    if any(origin.lower() != f"http://{host.lower()}" for origin in headers.getlist("Origin")):
        raise Forbidden("requests from another origin are refused")
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise Forbidden("requests from another site are refused")


def _require_key(headers: Headers, key: str) -> None:
    bearer = re.sub(r"(?i)^bearer +", "", headers.get("Authorization", ""))
    presented = bearer or headers.get("X-API-Key", "")
    if not hmac.compare_digest(presented.encode(), key.encode()):
        raise Unauthorized("unauthorized")
