"""An archive on its way into the store: hashed, checked, and on disk. This blocks, in a thread."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen
from trio.from_thread import check_cancelled

from ..errors import BadArchive, DigestMismatch, SizeMismatch
from ..files import explaining_errors, open_regular, sync
from .manifest import Manifest
from .reader import CHUNK, MAX_ARCHIVE, open_archive


@frozen
class Expected:
    digest: str
    size: int


@frozen
class Staged:
    path: Path
    digest: str
    size: int
    manifest: Manifest


def stage(path: Path, expected: Expected | None = None) -> Staged:
    """`path` is in a staging folder, where nothing can change it after these checks."""
    digest, size = digest_of(path), path.stat().st_size
    if expected and digest != expected.digest:
        raise DigestMismatch(f"the artifact's digest is {digest}, and not {expected.digest}")
    if expected and size != expected.size:
        raise SizeMismatch(f"the artifact has {size:,} bytes, and not {expected.size:,}")
    with open_archive(path, check_cancelled) as archive:
        archive.verify()
    sync(path)
    return Staged(path, digest, size, archive.manifest)


def stage_copy(source: Path, path: Path, expected: Expected | None = None) -> Staged:
    copy_file(source, path)
    return stage(path, expected)


def copy_file(source: Path, path: Path) -> None:
    with path.open("xb") as copy:
        copy.writelines(_chunks(source))


def digest_of(path: Path) -> str:
    sha256 = hashlib.sha256()
    for chunk in _chunks(path):
        sha256.update(chunk)
    return f"sha256:{sha256.hexdigest()}"


def _chunks(path: Path) -> Iterator[bytes]:
    with explaining_errors(f"read {path}"), os.fdopen(open_regular(path), "rb") as file:
        check_size(os.fstat(file.fileno()).st_size)
        while chunk := file.read(CHUNK):
            check_cancelled()
            yield chunk


def check_size(size: int) -> None:
    if size > MAX_ARCHIVE:
        raise BadArchive(f"the archive is over the limit of {MAX_ARCHIVE:,} bytes")
