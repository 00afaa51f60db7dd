"""Refusals that only a web request can earn."""

from werkzeug.exceptions import HTTPException


class RequestError(Exception):
    """Bad input, with the code that the API has for it."""

    def __init__(self, message: str, code: str | None = None, details: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = details


class BodyTooLarge(RequestError):
    pass


class Unauthorized(Exception):
    pass


class Throttled(Exception):
    pass


class Forbidden(Exception):
    pass


def allowed_methods(error: Exception) -> dict[str, str]:
    """The one header of Werkzeug's own response that a 405 in another form must keep."""
    headers = error.get_headers() if isinstance(error, HTTPException) else []
    return {name: value for name, value in headers if name == "Allow"}
