"""Requests to one of the daemon's ports, and the errors of both."""

import json
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx2
from attrs import frozen

from .errors import ApiError, ConnectionFailed
from .models import Json

Query = Mapping[str, str | int | None]

TIMEOUT = 60  # Well above the interval of a stream's heartbeat.


def segment(text: str) -> str:
    """One part of a path, even if it is `..` or has a slash."""
    return quote(text, safe="").replace(".", "%2E")


@frozen
class Connection:
    http: httpx2.Client
    url: str
    headers: Mapping[str, str]
    key_hint: str = ""
    """What to say when the daemon refuses the key."""

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        slow: bool = False,
    ) -> Any:
        """A `slow` request has no time limit here, because the daemon applies its own."""
        with self.open(method, path, query, body, headers, slow=slow) as response:
            return json.loads(response.read())

    def events(
        self, method: str, path: str, *, query: Query | None = None, body: object = None
    ) -> Generator[tuple[str, Json], None, None]:
        """Up to `done`, which is the last. An `error` event raises. Closing this hangs up."""
        with self.open(method, path, query, body) as response:
            for event in httpx2.EventSource(response, max_event_size=None):
                payload = json.loads(event.data)
                if event.event == "error":
                    raise _error(payload, None)
                yield event.event, payload
                if event.event == "done":
                    return
        raise ConnectionFailed("the daemon closed the stream")

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        *,
        slow: bool = False,
    ) -> Iterator[httpx2.Response]:
        try:
            with self.http.stream(
                method,
                self.url + path,
                params={name: value for name, value in (query or {}).items() if value is not None},
                content=None if body is None else json.dumps(body),
                headers={"Content-Type": "application/json", **self.headers, **(headers or {})},
                timeout=httpx2.Timeout(TIMEOUT, read=None if slow else TIMEOUT),
            ) as response:
                self._raise_if_refused(response)
                yield response
        except httpx2.RequestError as error:
            raise ConnectionFailed(f"lost the connection to the daemon: {error}") from None
        except json.JSONDecodeError:
            raise ConnectionFailed(f"what answers at {self.url} is not the daemon") from None

    def _raise_if_refused(self, response: httpx2.Response) -> None:
        if response.status_code == 401:
            raise ApiError(f"the daemon refused the key{self.key_hint}", None, 401)
        # Readiness says no with a 503 that is not an error.
        if response.is_error and "error" in (body := json.loads(response.read())):
            raise _error(body, response.status_code)


def _error(body: Json, status: int | None) -> ApiError:
    """From Rho's envelope, OpenTool's, or any of the flat forms in OpenTool's streams."""
    flat = body["error"] if isinstance(body.get("error"), dict) else body
    message = flat.get("message") or flat.get("error", "")
    return ApiError(message, flat.get("code"), status, retryable=flat.get("retryable", False))
