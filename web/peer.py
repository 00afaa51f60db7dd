"""Who is at the other end of a connection: on loopback, which OS user."""

import os
import socket
import struct
import sys
from contextlib import suppress

import psutil
import trio
from quart import has_websocket_context, request, websocket
from quart.wrappers.base import BaseRequestWebsocket

Address = tuple[str, int]

# From Linux's sock_diag(7).
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_TCP_LISTEN = 10
_ALL = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_REPLY = struct.Struct("=xB2x48x12xII")


def incoming() -> BaseRequestWebsocket:
    """The request, or the WebSocket's handshake."""
    return websocket if has_websocket_context() else request


def is_encrypted() -> bool:
    return incoming().scheme in ("https", "wss")


async def calling_user() -> int | None:
    """Nobody is known over TLS, which is for other machines."""
    client, server = incoming().scope["client"], incoming().scope["server"]
    if is_encrypted() or not (client and server):
        return None
    return await user_of(client, (server[0], server[1] or 0))


async def name_caller() -> str:
    """As narrowly as it can be known."""
    if is_encrypted() and (client := incoming().scope["client"]):
        return f"the address {client[0]}"
    return f"OS user {await calling_user()}"


async def user_of(client: Address, server: Address) -> int | None:
    """None if that cannot be found out. Beyond Linux, only the daemon's own user can."""
    if sys.platform == "linux":
        with suppress(OSError):
            return owner_by_netlink(client, server)
    return os.geteuid() if await trio.to_thread.run_sync(is_own_by_scan, client, server) else None


def owner_by_netlink(client: Address, server: Address) -> int | None:
    """One look-up, where /proc/net/tcp would list every socket of the machine."""
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    hosts = (socket.inet_pton(family, host) for host, _ in (client, server))
    query = (
        struct.pack("=BB2xI", family, socket.IPPROTO_TCP, _ALL)
        + struct.pack("!HH16s16s", client[1], server[1], *hosts)
        + struct.pack("=III", 0, _ALL, _ALL)
    )
    header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.sendto(header + query, (0, 0))
        reply = kernel.recv(8192, socket.MSG_DONTWAIT)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("the socket is gone, or this kernel cannot look one up")
    state, uid, inode = _REPLY.unpack_from(reply, _HEADER.size)
    # A socket that its process has closed reads as root's. One that is gone matches any listener.
    return None if not inode or state == _TCP_LISTEN else int(uid)


def is_own_by_scan(client: Address, server: Address) -> bool:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().effective == os.geteuid() and any(
                (_plain(each.laddr), _plain(each.raddr)) == (client, server)
                for each in process.net_connections("tcp")
            ):
                return True
    return False


def _plain(address: Address | tuple[()]) -> Address | None:
    return (address[0].removeprefix("::ffff:"), address[1]) if address else None
