"""Headers that every response carries."""

import re
import secrets

from quart import Response, request

_ALWAYS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "strict-origin-when-cross-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_REQUEST_ID = re.compile(r"[!-~]{1,128}")


async def add_standard_headers(response: Response) -> Response:
    given = {*response.headers.keys(lower=True)}
    response.headers.extend([each for each in _ALWAYS.items() if each[0].lower() not in given])
    sent = request.headers.get("X-Request-ID", "")
    response.headers["X-Request-ID"] = (
        sent if _REQUEST_ID.fullmatch(sent) else secrets.token_hex(16)
    )
    return response
