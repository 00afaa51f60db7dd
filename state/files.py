"""Open the files that users name, and say what went wrong with any."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import DiskFull, FileDenied, FileError, FileMissing, Malformed, StateError

MAX_TEXT_LENGTH = 1024 * 1024

_KINDS: dict[type, type[FileError]] = {FileNotFoundError: FileMissing, PermissionError: FileDenied}


def read_text(file: Path | int) -> str:
    """Every line end becomes LF, and a BOM is dropped. A descriptor is closed."""
    try:
        with open(file, encoding="utf-8-sig") as opened:  # noqa: PTH123
            text = opened.read(MAX_TEXT_LENGTH + 1)
    except UnicodeDecodeError:
        raise Malformed("is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_TEXT_LENGTH:
        raise Malformed(f"is longer than the limit of {MAX_TEXT_LENGTH:,} characters")
    return text


def open_regular(path: Path, flags: int = 0) -> int:
    """A descriptor to read from. A plain `open` would wait for ever on a named pipe."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return descriptor


@contextmanager
def explaining_errors(action: str, otherwise: type[StateError] = FileError) -> Iterator[None]:
    """Turn an `OSError` into one of this package's. `action` completes the word "cannot"."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(f"cannot {action}: the disk is full; free some space") from error
        kind = _KINDS.get(type(error), otherwise) if otherwise is FileError else otherwise
        raise kind(f"cannot {action}: {error.strerror or error}") from error
