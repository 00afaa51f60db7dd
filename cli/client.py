"""How the commands reach the running daemon."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from ..state.home import KEY_VARIABLES, Discovery, Home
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

    def raise_if_refused(response: httpx2.Response) -> None:
        if response.status_code == 401:
            raise CommandError(
                f"the daemon refused the key from {home.key_source(os.environ)}; "
                f"set or unset {' and '.join(KEY_VARIABLES)} as they were at its start"
            )
        if response.is_error and "error" in (body := json.loads(response.read())):
            raise CommandError(body["error"])

    try:
        with httpx2.Client(
            base_url=daemon.url,
            headers=headers,
            timeout=_TIMEOUT,
            event_hooks={"response": [raise_if_refused]},
            trust_env=False,  # A proxy from the environment would be handed the key.
        ) as client:
            yield client, daemon
    except httpx2.RequestError as error:
        raise CommandError(f"lost the connection to the daemon: {error}") from None
