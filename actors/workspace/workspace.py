"""One session's workspace, as one generation sees it. All of this blocks."""

import os
from collections.abc import Callable
from functools import cached_property
from os.path import expanduser
from pathlib import Path

import trio

from ..errors import ActionFailed, PathProtected
from .paths import is_within
from .protected import INSTALLATION, git_data


class Workspace:
    def __init__(
        self, root: Path, hidden: Callable[[], set[Path]] | None, *, is_own: bool = False
    ) -> None:
        """With nothing `hidden` it is unconfined, and nothing is read-only either."""
        self.root = root
        self.is_confined = hidden is not None
        self._is_own = is_own
        self._find_hidden = hidden or set

    @cached_property
    def hidden(self) -> set[Path]:
        return self._find_hidden()

    def locate(self, written: str, *, to_write: bool = False) -> Path:
        """The real path, which may be outside. Raises if it is protected."""
        if "\0" in written:
            raise ActionFailed("A path cannot have a NUL character.")
        spelled = self.root / expanduser(written)
        try:
            path = Path(os.path.realpath(spelled))
        except (OSError, RecursionError):
            raise ActionFailed(f"The links in {written} are changing, or are too many.") from None
        if self.is_hidden(path):
            raise PathProtected(
                f"{written} is protected, because it may hold credentials. "
                "It cannot be read or changed; do without it."
            )
        if to_write and self.is_confined and self._is_read_only(spelled, path):
            raise PathProtected(
                f"{written} is protected: .git and Roost's own installation are read-only. "
                "To change a repository, run git with Bash and set unsandboxed."
            )
        return path

    def contains(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def is_hidden(self, path: Path) -> bool:
        return any(is_within(path, each) for each in self.hidden_around(path))

    def hidden_around(self, path: Path) -> list[Path]:
        """A session's own folder is in Roost's home, which does not hide it from that session."""
        is_own = self._is_own and self.contains(path)
        return [each for each in self.hidden if not (is_own and each in self.root.parents)]

    def show(self, path: Path) -> str:
        shown = str(path.relative_to(self.root) if self.contains(path) else path)
        return os.fsencode(shown).decode(errors="replace")

    def repositories(self) -> set[Path]:
        """The data of every repository in it, at any depth. This can be cancelled."""
        found: set[Path] = set()
        skipped = {str(path) for path in self.hidden}
        for folder, folders, files in os.walk(self.root):
            trio.from_thread.check_cancelled()
            if ".git" in folders or ".git" in files:
                found |= git_data(Path(folder))
            folders[:] = (n for n in folders if n != ".git" and f"{folder}/{n}" not in skipped)
        return found

    def _is_read_only(self, spelled: Path, path: Path) -> bool:
        if ".git" in map(str.casefold, (*spelled.parts, *path.parts)):
            return True
        elsewhere = (data for folder in path.parents for data in git_data(folder))
        return any(is_within(path, each) for each in (*self.installation, *elsewhere))

    @property
    def installation(self) -> list[Path]:
        """Not one around the workspace, as `/usr/local` is around `/usr/local/src`."""
        return [] if self.root.is_relative_to(INSTALLATION) else [INSTALLATION]
