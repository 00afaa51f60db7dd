"""OpenTool's two tokens, each of which proves that the caller can write or read a certain file."""

import fcntl
import hmac
import json
import logging
import os
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen

from .errors import Malformed, SudoRefused
from .files import explaining_errors, open_regular, read_text
from .strict import Foreign, parse_json, structure, unstructure

logger = logging.getLogger(__name__)

HOST_TOKEN_VARIABLE = "OPENTOOL_HOST_TOKEN_FILE"
_SHORTEST_HOST_TOKEN = 32
_SHOWN = "~/.opentool/opentool-daemon.sudo"


@frozen
class _SudoFile(Foreign):
    temp_token: str
    timeout_in_second: int = 300


def is_among(presented: str, known: Iterable[str]) -> bool:
    """The time taken says nothing of how much was right."""
    return any([hmac.compare_digest(presented.encode(), each.encode()) for each in known])  # noqa: C419


def read_host_token(environ: Mapping[str, str]) -> str | None:
    if not (path := environ.get(HOST_TOKEN_VARIABLE, "").strip()):
        return None
    try:
        with explaining_errors("be read", Malformed):
            token = read_text(Path(path)).strip()
        if len(token.encode()) < _SHORTEST_HOST_TOKEN:
            raise Malformed(f"must hold at least {_SHORTEST_HOST_TOKEN} bytes")
    except Malformed as error:
        logger.warning(
            "no host token is accepted: %s, from %s, %s", path, HOST_TOKEN_VARIABLE, error
        )
        return None
    return token


def spend_sudo_token(presented: str) -> None:
    """Raise unless it is the file's, and then remove the file. A wrong guess changes nothing.

    This never awaits, so that two requests cannot both pass on one token.
    """
    path = _sudo_file()
    with explaining_errors(f"use the daemon's {_SHOWN}", SudoRefused):
        descriptor = open_regular(path, os.O_NOFOLLOW)
        status = os.fstat(descriptor)
        try:
            file = structure(parse_json(read_text(descriptor)), _SudoFile)
        except Malformed as error:
            raise SudoRefused(f"{_SHOWN}: {error}") from None
        if status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o022:
            raise SudoRefused(
                f"{_SHOWN} is not trusted: it must be the daemon user's or root's, with mode go-w"
            )
        if not presented or not is_among(presented, [file.temp_token]):
            raise SudoRefused(f"x-opentool-sudo-token must be the token in {_SHOWN}")
        path.unlink()
    if time.time() - status.st_mtime > file.timeout_in_second:
        raise SudoRefused("the sudo token has expired; write a new one")


@contextmanager
def issue_sudo_token() -> Iterator[str]:
    """For a client. There is one file for all, so issuers take turns."""
    path, token = _sudo_file(), secrets.token_hex(32)
    with explaining_errors(f"write {path}"):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        with explaining_errors(f"write {path}"), TemporaryDirectory(dir=path.parent) as aside:
            ours, theirs = Path(aside, "ours"), Path(aside, "theirs")
            ours.write_text(json.dumps(unstructure(_SudoFile(token))))
            ours.chmod(0o600)
            with suppress(FileNotFoundError):  # One that somebody is about to use.
                path.rename(theirs)
            try:
                ours.rename(path)
                yield token
            finally:
                path.unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    theirs.rename(path)
    finally:
        os.close(folder)


def _sudo_file() -> Path:
    return Path(os.path.expanduser(_SHOWN))
