"""Runs the real daemon, and prints what its threads create. Usage: thread_writes.py ROOST ..."""

import os
import runpy
import sys
from contextvars import ContextVar

import trio

_kind = ContextVar("kind", default=None)
_run_sync = trio.to_thread.run_sync


async def run_sync(work, *arguments, abandon_on_cancel=False, **options):
    def marked():
        _kind.set("abandonable" if abandon_on_cancel else "awaited")
        return work(*arguments)

    return await _run_sync(marked, abandon_on_cancel=abandon_on_cancel, **options)


def report(event, arguments):
    if _kind.get() and (event == "os.mkdir" or (event == "open" and arguments[2] & os.O_CREAT)):
        os.write(2, f"an {_kind.get()} thread creates {arguments[0]}\n".encode())


if __name__ == "__main__":
    del sys.argv[0]
    sys.dont_write_bytecode = True
    trio.to_thread.run_sync = run_sync
    sys.addaudithook(report)
    runpy.run_path(sys.argv[0], run_name="__main__")
