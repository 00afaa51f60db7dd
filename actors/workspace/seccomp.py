"""The system calls that would lead out of a sandbox, as a filter for the kernel.

A read-only mount does not stop `connect` to a Unix socket on it, such as Docker's, and a filter
cannot read a path. So the only Unix sockets allowed are pairs, which are born connected.
"""

import errno
import os
import socket
import struct

from attrs import frozen


@frozen
class _Machine:
    audit_id: int
    socket: int
    socketpair: int
    keyring: tuple[int, ...]


_MACHINES = {
    "x86_64": _Machine(0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": _Machine(0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP = 425  # A ring can open sockets with no system call.
_FIRST_X32_CALL = 0x40000000
_NETLINK = 16
_SOCKET_TYPE_BITS = 0xF

# Offsets in the kernel's `struct seccomp_data`, and opcodes of classic BPF.
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def build_filter() -> bytes | None:
    """None on a processor whose call numbers are not known here."""
    if (machine := _MACHINES.get(os.uname().machine)) is None:
        return None
    allow, refuse = _do(_RETURN, _ALLOW), _do(_RETURN, _FAIL_WITH | errno.EPERM)
    absent = _do(_RETURN, _FAIL_WITH | errno.ENOSYS)

    def allow_only(*values: int) -> bytes:
        return b"".join(_when(_IF_EQUAL, value, allow) for value in values) + refuse

    # These families stay inside the sandbox's own network. A pair of datagram sockets can be
    # aimed at a path after all.
    families = allow_only(socket.AF_INET, socket.AF_INET6, _NETLINK)
    types = _do(_AND, _SOCKET_TYPE_BITS) + allow_only(socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
    native = [
        _do(_LOAD, _NUMBER),
        _when(_IF_AT_LEAST, _FIRST_X32_CALL, absent),
        *(_when(_IF_EQUAL, call, absent) for call in (_IO_URING_SETUP, *machine.keyring)),
        _when(_IF_EQUAL, machine.socket, _do(_LOAD, _FIRST_ARGUMENT) + families),
        _when(_IF_EQUAL, machine.socketpair, _do(_LOAD, _SECOND_ARGUMENT) + types),
        allow,
    ]
    return _do(_LOAD, _ARCHITECTURE) + _when(_IF_EQUAL, machine.audit_id, b"".join(native)) + absent


def _do(opcode: int, operand: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", opcode, 0, skip_if_false, operand)


def _when(test: int, value: int, then: bytes) -> bytes:
    return _do(test, value, len(then) // len(_do(0, 0))) + then
