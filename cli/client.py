"""How the commands reach the running daemon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from ..state.home import Discovery, Home
from .errors import CommandError, DaemonNotRunning

_TIMEOUT = 60  # Well above the interval of a stream's heartbeat.


@contextmanager
def connect(home: Home) -> Iterator[tuple[httpx2.Client, Discovery]]:
    daemon = home.discover()
    if daemon is None:
        if home.is_claimed():
            raise DaemonNotRunning("the daemon is still starting; try again in a moment")
        raise DaemonNotRunning("the daemon is not running; start it with `roost start --detach`")
    headers = {"Authorization": f"Bearer {home.key(os.environ)}"}
    try:
        # A proxy from the environment would be handed the key.
        with httpx2.Client(
            base_url=daemon.url, headers=headers, timeout=_TIMEOUT, trust_env=False
        ) as client:
            yield client, daemon
    except httpx2.RequestError as error:
        raise CommandError(f"lost the connection to the daemon: {error}") from None


def raise_if_refused(response: httpx2.Response) -> httpx2.Response:
    if response.status_code == 401:
        raise CommandError("the daemon refused the key; set ROOST_API_KEY as it was at its start")
    if response.is_error:
        response.read()
        raise CommandError(response.json()["error"])
    return response
