"""A mark is a number that every process of a tree inherits: its run's number, then a serial."""

import secrets

VARIABLE = "ROOST_TREE"

_SERIAL_BITS = 32
_RUN_BITS = 30


def new_run() -> int:
    # The fixed top bit keeps marks far from any limit that someone would set on purpose.
    return 1 << _RUN_BITS | secrets.randbits(_RUN_BITS)


def make_mark(run: int, serial: int) -> int:
    return run << _SERIAL_BITS | serial % (1 << _SERIAL_BITS)


def run_of(mark: int) -> int:
    return mark >> _SERIAL_BITS
