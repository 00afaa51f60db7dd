"""Runs the real daemon, and makes its tasks raise on request. Usage: saboteur.py BRAND ROOST ...

Trio has no public way to throw an error into a task, so this takes the one by which it delivers
KeyboardInterrupt. The task then meets the error as it would a bug in whatever it was awaiting.
"""

import gc
import json
import random
import re
import resource
import runpy
import socket
import sys
from contextlib import suppress

import trio

from roost.supervisor import ChildState, current_child

BRANDED_LIMIT = resource.RLIMIT_RTTIME
"""It binds only real-time processes, and every fork and exec inherits it."""


class InjectedError(Exception):
    pass


def address(brand):
    return f"\0roost-chaos-{brand}"


def all_tasks(task):
    yield task
    for nursery in task.child_nurseries:
        for child in nursery.child_tasks:
            yield from all_tasks(child)


def is_at_work(task):
    """Whether it waits where its supervisor could cancel it, and so is not clearing up."""
    status, shields = task._cancel_status, 0
    if task._abort_func is None or status.effectively_cancelled:
        return False
    while status is not task.parent_nursery._cancel_status:
        status, shields = status.parent, shields + status._scope.shield
    return shields == 1  # That of the `Child`.


def make_raise(tasks, pattern, message):
    """Whether a task with such a name was there to do it."""

    def fail():
        raise InjectedError(message)

    named = [task for task in tasks if re.fullmatch(pattern, task.name) and is_at_work(task)]
    if victims := [task for task in named if not is_in_thread(task)]:
        random.choice(victims)._attempt_abort(fail)
    return bool(victims)


def is_in_thread(task):
    """A wait for a thread cannot be broken off, and the error would be lost."""
    return "to_thread" in task._abort_func.__qualname__


def have_settled(tasks):
    """Whether no supervised task is starting, stopping or waiting to be restarted."""
    children = {task.context.copy().run(current_child) for task in tasks} - {None}
    return all(child.statistics().state is ChildState.RUNNING for child in children)


async def answer(stream):
    with suppress(trio.BrokenResourceError):
        if request := await stream.receive_some():
            tasks = list(all_tasks(trio.lowlevel.current_root_task()))
            match json.loads(request):
                case ["raise", pattern, message]:
                    reply = make_raise(tasks, pattern, message)
                case ["have all settled"]:
                    reply = have_settled(tasks)
                case ["count tasks"]:
                    reply = len(tasks)
                case ["count blocks"]:
                    gc.collect()
                    reply = sys.getallocatedblocks()
            await stream.send_all(json.dumps(reply).encode())


def main():
    brand, sys.argv = int(sys.argv[1]), sys.argv[2:]
    resource.setrlimit(BRANDED_LIMIT, (brand, resource.RLIM_INFINITY))
    run = trio.run

    async def beside_the_saboteur(serve, *arguments):
        listening = socket.create_server(address(brand), family=socket.AF_UNIX)
        listener = trio.SocketListener(trio.socket.from_stdlib_socket(listening))
        trio.lowlevel.spawn_system_task(trio.serve_listeners, answer, [listener])
        return await serve(*arguments)

    trio.run = lambda *arguments, **options: run(beside_the_saboteur, *arguments, **options)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
