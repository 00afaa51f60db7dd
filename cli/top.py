"""`roost top`."""

import os
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import trio
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from ..client import Client, ClientError
from ..state.json_object import Json
from ..supervisor import first_to_end
from . import board
from .client import connect
from .output import print_json
from .status import status
from .terminal import one_line

_RETRY_INTERVAL = 1
_LINES_AROUND_A_TABLE = 3


def top(*, as_json: bool) -> None:
    if not (as_json or sys.stdout.isatty()):
        return status(as_json=False)
    with connect() as client:
        if as_json:
            return trio.run(_print_messages, client)
        client.tools.statuses()  # So that a wrong key is reported, and not tried for ever.
    with Live(console=Console(), screen=True, auto_refresh=False) as screen, _single_keys():
        return trio.run(first_to_end, partial(_keep_showing, screen), _wait_for_quit)


async def _print_messages(client: Client) -> None:
    async with client.watch(vitals=True) as watch:
        while True:
            print_json(await watch.receive(), indent=None)


async def _keep_showing(screen: Live) -> None:
    while True:
        try:
            with Client.connect() as client:  # Afresh, since the next daemon may have another port.
                async with client.watch(vitals=True) as watch:
                    while True:
                        await watch.receive()
                        page = _page(watch.overview(), client.daemon.url, screen.console.height)
                        screen.update(Group(*page), refresh=True)
        except ClientError as error:
            notice = f"Disconnected: {one_line(str(error))}\nTrying again. Press q to leave."
            screen.update(Text(notice, "red"), refresh=True)
        await trio.sleep(_RETRY_INTERVAL)


def _page(overview: Json, url: str, height: int) -> Iterator[RenderableType]:
    lines = [*board.heading(overview, url)]
    lines[-1].append("; q leaves")
    attention, most = [*board.attention(overview, with_output=False)], max(height // 4, 1)
    lines += attention[:most]
    if len(attention) > most:
        lines.append(Text(f"and {len(attention) - most} more; see `roost status`", "dim"))
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
        yield line

    # Each table has half of the room, and whatever the other does not need.
    room = max(height - len(lines) - 2 * _LINES_AROUND_A_TABLE, 2)
    for_tools = min(len(overview["tools"]), max(room // 2, room - len(overview["sessions"])))
    yield from board.session_table(overview, room - for_tools)
    yield from board.tool_table(overview, for_tools)
    if not (overview["sessions"] or overview["tools"]):
        yield Text("\nNothing runs yet. Try `roost chat` or `roost tool add`.")


async def _wait_for_quit() -> None:
    while os.isatty(0):
        await trio.lowlevel.wait_readable(0)
        if not (keys := os.read(0, 64)) or b"q" in keys.lower():
            return
    await trio.sleep_forever()


@contextmanager
def _single_keys() -> Iterator[None]:
    if not os.isatty(0):
        yield
        return
    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSAFLUSH, before)
