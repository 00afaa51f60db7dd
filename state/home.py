"""The folder that one daemon owns: its lock, its key and the file by which clients find it."""

import errno
import json
import os
import re
import secrets
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs

from .errors import HomeError
from .files import replace_text

KEY_VARIABLES = ("ROOST_API_KEY", "RHO_DAEMON_API_KEY")


@dataclass(frozen=True)
class Discovery:
    pid: int
    url: str
    opentool_url: str
    tls_url: str | None = None
    opentool_tls_url: str | None = None


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "roost.toml"
        self.added_tools = path / "tools.toml"
        self.database = path / "roost.db"
        self.key_file = path / "key"
        self.sign_in_secret = path / "sign-in-secret"
        self.lock_file = path / "daemon.lock"
        self.log_file = path / "daemon.log"
        self.tool_logs = path / "logs"
        self.discovery_file = path / "daemon.json"
        self.artifacts = path / "artifacts"
        self.workspaces = path / "tools"
        self.staging = path / "staging"
        self.personas = path / "agents"
        self.session_folders = path / "sessions"
        self.scratch = path / "scratch"

    @classmethod
    def locate(cls, environ: Mapping[str, str]) -> "Home":
        chosen = environ.get("ROOST_HOME") or platformdirs.user_state_dir("roost")
        return cls(Path(os.path.expanduser(chosen)).absolute())

    def identity(self) -> str:
        """The same after the folder is renamed, and different for a copy."""
        status = self.path.stat()
        return f"{status.st_dev}:{status.st_ino}"

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Be this home's one daemon. The kernel lets go of the lock however the process ends."""
        with self._explaining_errors():
            self._make_private()
            lock = os.open(self.lock_file, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if not _lock(lock, os.F_TLOCK):
                raise HomeError(
                    f"a daemon is already running on {self.path}; "
                    "end it with `roost stop`, or set ROOST_HOME to another folder"
                )
            with self._explaining_errors():
                self.discovery_file.unlink(missing_ok=True)
                os.pwrite(lock, f"{os.getpid():<10}\n".encode(), 0)
            try:
                yield
            finally:
                self.discovery_file.unlink(missing_ok=True)
        finally:
            os.close(lock)

    def is_claimed(self) -> bool:
        """Whether another process is the daemon. Files alone cannot tell: a kill leaves them."""
        with self._explaining_errors():
            try:
                with self.lock_file.open("r+b") as lock:
                    return not _lock(lock.fileno(), os.F_TEST)
            except FileNotFoundError:
                return False

    def claimant(self) -> int | None:
        """The pid that the latest daemon wrote into its lock."""
        with self._explaining_errors():
            written = self.lock_file.read_bytes().strip()
        return int(written) if written.isdigit() else None

    def announce(self, discovery: Discovery) -> None:
        known = {name: value for name, value in asdict(discovery).items() if value}
        self._replace(self.discovery_file, json.dumps(known))

    def discover(self) -> Discovery | None:
        """The running daemon's addresses. A stale one could be a stranger's, so gets no key."""
        if not self.is_claimed():
            return None
        try:
            return Discovery(**json.loads(self.discovery_file.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError) as error:
            raise HomeError(f"{self.discovery_file} is damaged: {error}") from None

    def ensure_key(self) -> None:
        if not self.key_file.exists():
            self._replace(self.key_file, secrets.token_urlsafe(32))
        with self._explaining_errors():
            self.key_file.chmod(0o600)

    def key_source(self, environ: Mapping[str, str]) -> str:
        """The name of a variable, or the path of the key file."""
        return next((name for name in KEY_VARIABLES if environ.get(name)), str(self.key_file))

    def key(self, environ: Mapping[str, str]) -> str:
        source = self.key_source(environ)
        with self._explaining_errors():
            key = (environ.get(source) or self.key_file.read_text("utf-8-sig", "replace")).strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise HomeError(
                f"{source} must hold one word of ASCII characters; remove it to get a generated key"
            )
        return key

    def _make_private(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = self.path.stat()
        # The sticky bit marks a folder like /tmp, which root could otherwise close to everyone.
        if status.st_uid != os.geteuid() or status.st_mode & stat.S_ISVTX:
            raise HomeError(f"{self.path} is not yours alone; set ROOST_HOME to a folder that is")
        self.path.chmod(0o700)

    def _replace(self, path: Path, line: str) -> None:
        with self._explaining_errors():
            replace_text(path, f"{line}\n")

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HomeError(f"cannot use {error.filename or self.path}: {error.strerror}") from None


def _lock(descriptor: int, command: int) -> bool:
    try:
        os.lockf(descriptor, command, 0)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            return False
        raise
    return True
