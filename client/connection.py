"""Requests to one of the daemon's ports, and the errors of both."""

import json
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx2
from attrs import frozen

from ..state.json_object import Json
from .errors import ApiError, ConnectionFailed, LocalError

Query = Mapping[str, str | int | None]

TIMEOUT = 60  # Well above the interval of a stream's heartbeat.


def segment(text: str) -> str:
    """One part of a path, even if it is `..` or has a slash."""
    return quote(text, safe="", errors="surrogateescape").replace(".", "%2E")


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
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: object = None,
        slow: bool = False,
    ) -> Generator[tuple[str, Json], None, None]:
        """Up to `done`, which is the last. An `error` event raises. Closing this hangs up.

        A comment is an event named `:`. httpx2 would drop those, and they have a create's output.
        """
        with self.open(method, path, query, body, slow=slow) as response:
            for line in response.iter_lines():
                field, _, value = line.partition(":")
                if line.startswith(": ") and line != ": ping":
                    yield ":", {"output": value[1:]}
                elif field == "event":
                    event = value
                elif field == "data":
                    if event == "error":
                        raise _error(json.loads(value), None)
                    yield event, json.loads(value)
                    if event == "done":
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
                content=None
                if body is None
                else json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace"),
                headers={"Content-Type": "application/json", **self.headers, **(headers or {})},
                timeout=httpx2.Timeout(TIMEOUT, read=None if slow else TIMEOUT),
            ) as response:
                self._raise_if_refused(response)
                yield response
        except httpx2.RequestError as error:
            raise ConnectionFailed(f"lost the connection to the daemon: {error}") from None
        except UnicodeEncodeError as error:
            raise LocalError(f"{error.object!a} is not UTF-8, so it cannot be sent") from None
        except json.JSONDecodeError:
            raise ConnectionFailed(f"what answers at {self.url} is not the daemon") from None

    def key_refusal(self) -> ApiError:
        return ApiError(f"the daemon refused the key{self.key_hint}", None, 401)

    def _raise_if_refused(self, response: httpx2.Response) -> None:
        if response.status_code == 401:
            raise self.key_refusal()
        # Readiness says no with a 503 that is not an error.
        if response.is_error and "error" in (body := json.loads(response.read())):
            raise _error(body, response.status_code)


def _error(body: Json, status: int | None) -> ApiError:
    """From Rho's envelope, OpenTool's, or any of the flat forms in OpenTool's streams."""
    flat = body["error"] if isinstance(body.get("error"), dict) else body
    message = flat.get("message") or flat.get("error", "")
    retryable, tool_id = flat.get("retryable", False), flat.get("toolId")
    return ApiError(message, flat.get("code"), status, retryable=retryable, tool_id=tool_id)
