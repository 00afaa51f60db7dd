"""Refusals that only a web request can earn."""


class RequestError(Exception):
    """Bad input, with the code that the API has for it."""

    def __init__(self, message: str, code: str | None = None, details: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = details


class Unauthorized(Exception):
    pass


class Forbidden(Exception):
    pass
