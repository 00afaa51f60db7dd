"""The OpenTool port, which so far only says what it is."""

from typing import Any

from werkzeug.exceptions import HTTPException

from ..access import public
from ..app import App
from ..errors import Forbidden, Unauthorized

PREFIX = "/opentool-daemon"


def opentool_app(key: str) -> App:
    app = App(__name__, key)

    @app.get(f"{PREFIX}/version")
    @public
    async def version() -> dict[str, Any]:
        # Clients choose what to call by the capabilities, so only those that are served are named.
        return {"name": "OpenTool Daemon", "version": "0.5.0", "apiVersion": 2, "capabilities": []}

    @app.errorhandler(Forbidden)
    @app.errorhandler(Unauthorized)
    async def refuse(error: Exception) -> tuple[dict[str, Any], int]:
        return _envelope("HOST_AUTH_REQUIRED", str(error)), 403

    @app.errorhandler(HTTPException)
    async def reject(error: HTTPException) -> tuple[dict[str, Any], int]:
        return _envelope("INVALID_REQUEST", error.name), error.code or 500

    return app


def _envelope(code: str, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message, "retryable": False}}
