"""How the daemon's process manages its memory."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8


def prepare() -> None:
    """Call this first, before there is any other thread."""
    gc.disable()  # Start-up makes much that lasts, and looking through it again and again is slow.
    if platform.libc_ver()[0] == "glibc":
        # It would give each worker thread an arena, and what one frees is of no use to the others.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def settle() -> None:
    """Call this once start-up is over."""
    gc.freeze()
    gc.enable()
