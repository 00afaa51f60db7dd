"""Where git keeps its data: in `.git`, or in any folder that has a repository's shape."""

import os
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from ...state.errors import Malformed
from ...state.files import open_regular, read_text

_DEEPEST = 64


def is_git_data(folder: Path) -> bool:
    return folder.name.casefold() == ".git" or _has_shape(lambda n: os.path.exists(folder / n))


def git_data(work_tree: Path) -> set[Path]:
    """Its `.git`, if it has one, and the data that this leads to in a worktree or a submodule."""
    if not os.path.exists(entry := work_tree / ".git"):
        return set()
    found = [Path(os.path.realpath(entry))]
    found += _follow(found[0], work_tree, "gitdir:")
    found += _follow(found[-1] / "commondir", found[-1], "")
    return set(found)


def find_git_data(root: Path, skipped: Container[str], on_folder: Callable[[], None]) -> set[Path]:
    """At any depth. A folder that cannot be looked into counts, since it may hold some."""
    found: set[Path] = set()
    waiting = [(str(root), 0)]
    while waiting:
        on_folder()
        folder, depth = waiting.pop()
        try:
            with os.scandir(f"{folder}/.") as entries:  # The dot fails if it may not be entered.
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError as error:
            if isinstance(error, PermissionError):
                found.add(Path(folder))
            continue
        if _has_shape(is_folder.__contains__):
            found.add(Path(folder))
            continue
        if is_folder.pop(".git", None) is not None:
            found |= git_data(Path(folder))
        inner = (f"{folder.rstrip('/')}/{name}" for name, each in is_folder.items() if each)
        waiting += [(path, depth + 1) for path in inner if path not in skipped and depth < _DEEPEST]
    return found


def _has_shape(has: Callable[[str], bool]) -> bool:
    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))


def _follow(pointer: Path, start: Path, prefix: str) -> list[Path]:
    with suppress(OSError, ValueError, Malformed):
        written = read_text(open_regular(pointer)).removeprefix(prefix).strip()
        if is_git_data(target := Path(os.path.realpath(start / written))):
            return [target]
    return []
