"""What a process tree is doing with a TCP port."""

from collections.abc import Collection

import psutil
import trio
from attrs import frozen

from .sweep import waiting_out_descriptor_shortage
from .tree import ProcessTree


@frozen
class PortUse:
    listening: bool
    clients: set[int]
    """The ports of the connections that it has accepted and holds, unless it is suspended."""


async def port_use(tree: ProcessTree, host: str, port: int) -> PortUse:
    while True:
        async with waiting_out_descriptor_shortage():
            return await trio.to_thread.run_sync(_inspect, await tree.pids(), host, port)


def _inspect(pids: Collection[int], host: str, port: int) -> PortUse:
    listening, clients = False, set()
    for pid in pids:
        try:
            process = psutil.Process(pid)
            sockets = [each for each in process.net_connections("tcp") if each.laddr[1:] == (port,)]
            suspended = process.status() == psutil.STATUS_STOPPED
        except psutil.NoSuchProcess:
            continue
        except psutil.AccessDenied:  # A program with capabilities hides its descriptors.
            listening = True
            continue
        for each in sockets:
            if each.status == psutil.CONN_LISTEN:
                listening |= each.laddr[:1] in [(host,), (f"::ffff:{host}",), ("0.0.0.0",), ("::",)]
            elif each.raddr and not suspended:
                clients.add(each.raddr.port)
    return PortUse(listening, clients)
