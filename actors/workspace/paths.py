"""Open a path that has been checked, and be sure that it is still the one that was checked.

A command in the background can swap a folder for a link at any moment, so none is followed.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from ...state.files import open_regular

# O_PATH passes through a folder that may be entered but not listed.
_HANDLE = getattr(os, "O_PATH", os.O_RDONLY) | os.O_NOFOLLOW
_STEP = _HANDLE | os.O_DIRECTORY
_SNIFFED = 8192


@contextmanager
def open_folder(real_path: Path, *, create: bool = False) -> Iterator[int]:
    """Gives a descriptor to use as `dir_fd`."""
    folder = os.open("/", _STEP)
    try:
        for name in real_path.parts[1:]:
            try:
                inner = os.open(name, _STEP, dir_fd=folder)
            except OSError as error:
                if not (create and error.errno == errno.ENOENT):
                    raise
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
                inner = os.open(name, _STEP, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder
    finally:
        os.close(folder)


def open_handle(real_path: Path) -> int:
    """A descriptor that only stands for the file or folder."""
    with open_folder(real_path.parent) as folder:
        handle = os.open(real_path.name or ".", _HANDLE, dir_fd=folder)
    if stat.S_ISLNK(os.fstat(handle).st_mode):
        os.close(handle)
        raise OSError(errno.ELOOP, "Has become a link", str(real_path))
    return handle


def open_file(name: str, folder: int) -> BufferedReader:
    return os.fdopen(open_regular(name, os.O_NOFOLLOW, folder), "rb")


@contextmanager
def read_file(real_path: Path) -> Iterator[BufferedReader]:
    with open_folder(real_path.parent) as folder, open_file(real_path.name or ".", folder) as file:
        yield file


def is_binary(file: BufferedReader) -> bool:
    """Or UTF-16. Call it before reading."""
    return b"\0" in os.pread(file.fileno(), _SNIFFED, 0)


def as_text(name: Path | str) -> str:
    """A name can be any bytes."""
    return os.fsencode(name).decode(errors="replace")


def is_within(path: Path | str, folder: Path | str) -> bool:
    """In any letter case, since some file systems do not tell them apart."""
    return f"{path}/".casefold().startswith(f"{str(folder).rstrip('/')}/".casefold())
