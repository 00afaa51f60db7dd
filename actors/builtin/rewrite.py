"""Replace a file's content so that a reader or a crash sees all of the old or all of the new."""

import errno
import os
import secrets
import stat
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ...state.files import sync
from ..errors import ActionFailed
from ..workspace.paths import open_file, open_folder

MAX_FILE_SIZE = 32 * 1024 * 1024

# Or two sessions could each find a file unchanged, and the second undo the first.
_replacing = threading.Lock()


def rewrite(path: Path, change: Callable[[bytes | None], bytes], *, create: bool) -> bytes:
    """`change` makes the new content from the old, which is None for a new file. This blocks."""
    with ExitStack() as clean_up:
        folder = clean_up.enter_context(open_folder(path.parent, create=create))
        try:
            original = clean_up.enter_context(open_file(path.name or ".", folder))
        except FileNotFoundError:
            if not create:
                raise
            _replace(folder, path.name, content := change(None), None, None)
            return content
        status = os.fstat(original.fileno())
        if status.st_size > MAX_FILE_SIZE:
            raise ActionFailed(f"The file is over the limit of {MAX_FILE_SIZE:,} bytes for edits.")
        # A rename needs no right to the file, and root has every right.
        if not (status.st_mode & 0o222 and os.access(path.name, os.W_OK, dir_fd=folder)):
            raise OSError(errno.EACCES, "It is read-only")
        _replace(folder, path.name, content := change(original.read()), original.fileno(), status)
        return content


def _replace(
    folder: int, name: str, content: bytes, original: int | None, status: os.stat_result | None
) -> None:
    draft = f".roost-{secrets.token_hex(8)}.tmp"
    flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if status else 0o666
    descriptor = os.open(draft, flags, mode, dir_fd=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if original is not None:
                _copy_attributes(original, descriptor)
            os.fsync(descriptor)
        with _replacing:
            if _version(_status_now(name, folder)) != _version(status):
                raise ActionFailed("The file changed during the edit. Read it again.")
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        os.unlink(draft, dir_fd=folder)
        raise
    with suppress(OSError):  # The edit has been made, so it must not be reported as failed.
        sync(".", folder)


def _copy_attributes(original: int, copy: int) -> None:
    status = os.fstat(original)
    for owner in (-1, status.st_uid):  # Anyone may be able to keep the group.
        with suppress(OSError):
            os.fchown(copy, owner, status.st_gid)
    with suppress(OSError, AttributeError):  # Access control lists are among these.
        for name in os.listxattr(original):
            with suppress(OSError):
                os.setxattr(copy, name, os.getxattr(original, name))
    os.fchmod(copy, stat.S_IMODE(status.st_mode))


def _status_now(name: str, folder: int) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return None


def _version(status: os.stat_result | None) -> tuple[int, ...] | None:
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
