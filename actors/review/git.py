"""Runs git, with a limit on its time and on its output."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path

import trio

from ...supervisor import SpawnFailed
from ...supervisor.process import Spawner, describe_exit
from ..errors import GitFailed, ReviewFailed
from ..excerpt import Excerpt

MAX_OUTPUT = 32 * 1024 * 1024
TIMEOUT = 300
_COMPLAINT_KEPT = 600


class Git:
    def __init__(self, spawner: Spawner) -> None:
        self._program = spawner.find_program("git")
        self._spawner = spawner

    async def run(self, arguments: Sequence[str], cwd: Path, env: Mapping[str, str]) -> bytes:
        if not self._program:
            raise ReviewFailed("git was not on the PATH when Roost started")
        complaint = Excerpt(_COMPLAINT_KEPT)
        with trio.move_on_after(TIMEOUT):
            async with AsyncExitStack() as running:
                reading, writing = os.pipe()
                output = await running.enter_async_context(trio.lowlevel.FdStream(reading))
                launch = self._spawner.open_tree(
                    [str(self._program), *arguments],
                    cwd=cwd,
                    env=env,
                    stdout=writing,
                    on_output=lambda data: complaint.write(data.decode(errors="replace")),
                    grace=0,
                )
                try:
                    tree = await running.enter_async_context(launch)
                except SpawnFailed as error:
                    raise ReviewFailed(str(error)) from None
                finally:
                    os.close(writing)
                data, status = await _read_all(output, arguments[0]), await tree.wait()
            if status:
                said = " ".join(complaint.text().split()) or describe_exit(status)
                raise GitFailed(f"git: {said}")
            return data
        raise ReviewFailed(f"git took more than {TIMEOUT} s")


async def _read_all(output: trio.abc.ReceiveStream, command: str) -> bytes:
    data = bytearray()
    while piece := await output.receive_some():
        data += piece
        if len(data) > MAX_OUTPUT:
            raise ReviewFailed(f"git's {command} is over the limit of {MAX_OUTPUT:,} bytes")
    return bytes(data)
