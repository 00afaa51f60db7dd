"""Which files, folders and links an archive may hold. No I/O."""

import posixpath
from enum import Enum

from ..errors import BadArchive

MAX_ENTRIES = 50_000
MAX_UNPACKED = 2 * 1024**3
MAX_PATH = 1024
MAX_DEPTH = 100
_MAX_NAME = 255


class Kind(Enum):
    FILE = "file"
    FOLDER = "folder"
    LINK = "link"


class Layout:
    """The tree that the entries so far would make. The writer and the reader both keep to it."""

    def __init__(self) -> None:
        self.folders: dict[str, None] = {}  # An ordered set, parents first.
        self._kinds: dict[str, Kind] = {}
        self._size = 0

    def add(self, name: str, kind: Kind, size: int = 0) -> str:
        """Return the entry's path in its plainest spelling."""
        path = plain_path(name)
        if path in self._kinds:
            raise BadArchive(f"{path!r} appears twice")
        if kind is not Kind.FOLDER and (path in self.folders or path == "."):
            raise BadArchive(f"{name!r} is both a {kind.value} and a folder")
        self._kinds[path] = kind
        self._add_folder(path if kind is Kind.FOLDER else posixpath.dirname(path))
        self._size += size
        if len(self._kinds) > MAX_ENTRIES:
            raise BadArchive(f"it has more than the limit of {MAX_ENTRIES:,} entries")
        if self._size > MAX_UNPACKED:
            raise BadArchive(f"it unpacks to more than the limit of {MAX_UNPACKED:,} bytes")
        return path

    def imply(self, folder: str) -> None:
        """Count a folder that needs no entry, because entries lie below it."""
        self._add_folder(plain_path(folder))

    def holds(self, path: str) -> bool:
        """Whether `path` could be a file once unpacked. Below a link, that is taken on trust."""
        if self._kinds.get(path) is Kind.FILE:
            return True
        while path and self._kinds.get(path) is not Kind.LINK:
            path = posixpath.dirname(path)
        return bool(path)

    def _add_folder(self, path: str) -> None:
        if path in ("", ".") or path in self.folders:
            return
        if (kind := self._kinds.get(path, Kind.FOLDER)) is not Kind.FOLDER:
            raise BadArchive(f"{path!r} is both a {kind.value} and a folder")
        self._add_folder(posixpath.dirname(path))
        self.folders[path] = None
        if len(self.folders) > MAX_ENTRIES:
            raise BadArchive(f"it has more than the limit of {MAX_ENTRIES:,} folders")


def stays_inside(link: str, target: str) -> bool:
    """`..` may only lead: after a name, which could be another link, it might go anywhere."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    climb = parts.count("..")
    return (
        0 < len(target) <= MAX_PATH
        and not target.startswith("/")
        and "\0" not in target
        and ".." not in parts[climb:]
        and climb <= link.count("/")
    )


def plain_path(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise BadArchive(f"{name[:MAX_PATH]!r} leads outside the archive")
    if "\\" in name or "\0" in name:
        raise BadArchive(f"{name[:MAX_PATH]!r} has a backslash or a NUL in it")
    try:
        sizes = [len(part.encode()) for part in parts]
    except UnicodeEncodeError:
        raise BadArchive(f"the name {name!r} is not UTF-8") from None
    if sum(sizes) + len(sizes) > MAX_PATH or max(sizes, default=0) > _MAX_NAME:
        raise BadArchive(
            f"{name[:80]!r}... is over the limit of {MAX_PATH} bytes, or {_MAX_NAME} in one name"
        )
    if len(parts) > MAX_DEPTH:
        raise BadArchive(f"{name[:80]!r}... is over the limit of {MAX_DEPTH} folders deep")
    return "/".join(parts) or "."
