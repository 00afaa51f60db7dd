"""The program behind Glob and Grep. Its one argument is a `Query` as JSON.

It is a process of its own so that any pattern, however slow, can be stopped.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

from ..workspace.paths import is_within, open_file, open_folder

MAX_FILE_SIZE = 64 * 1024 * 1024
LINE_SENT = 1000
"""More than is shown, so that a secret at the cut is still whole when it is redacted."""
_SNIFFED = 8192


@dataclass
class Query:
    root: str
    """The workspace, to which paths in the output are relative."""
    start: str
    hidden: list[str]
    glob: str
    limit: int
    pattern: str | None = None
    ignore_case: bool = False
    context: int = 0
    mode: str = "content"


class Search:
    def __init__(self, query: Query) -> None:
        self.notes: list[str] = []
        self._query = query
        self._prefix = query.root.rstrip("/") + "/"

    def results(self) -> Iterator[str]:
        """Each is a file, or a matching line with the lines around it."""
        query = self._query
        if query.pattern is None:
            for path, folder in _with_folders(self._files()):
                with suppress(OSError):
                    os.stat(os.path.basename(path), dir_fd=folder, follow_symlinks=False)
                    yield self._shown(path)
        else:
            yield from self._grep(query.pattern)

    def _files(self) -> list[str]:
        import ignore
        from ignore.overrides import OverrideBuilder
        from wcmatch import glob

        query, start = self._query, Path(self._query.start)
        if not start.is_dir():
            return [query.start]
        # Outside a repository .gitignore still counts. Inside, those above its top must not.
        in_repository = any((each / ".git").exists() for each in (start, *start.parents))
        walk = ignore.WalkBuilder(start).hidden(False).require_git(in_repository)
        walk = walk.overrides(OverrideBuilder(start).add("!.git").build())
        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NEGATE | glob.NEGATEALL
        wanted = glob.compile(query.glob or "**", flags=flags)
        found: list[str] = []
        entries, skip = iter(walk.build()), len(query.start.rstrip("/")) + 1
        while True:
            try:
                path = str(next(entries).path())
            except StopIteration:
                return sorted(found, key=os.path.split)
            except Exception:  # An entry that cannot be read, which is not the end of the walk.
                self.notes.append("Some folders could not be read.")
                continue
            if wanted.match(path[skip:]) and not os.path.isdir(path) and not self._hides(path):
                found.append(path)

    def _hides(self, path: str) -> bool:
        return any(is_within(path, each) for each in self._query.hidden)

    def _grep(self, pattern: str) -> Iterator[str]:
        import regex

        query = self._query
        try:
            search = regex.compile(pattern, regex.MULTILINE | regex.I * query.ignore_case).search
        except (regex.error, RecursionError) as error:
            sys.exit(f"The pattern is not valid: {error}. Put \\ before a literal ( [ {{ . * + ?")
        # One search of the whole text rules out most files, unless the pattern looks past a line.
        looks_past = any(part in pattern for part in ("(?!", "(?<!", r"\A", r"\Z", r"\z"))
        for path, text in self._texts():
            if looks_past or search(text):
                lines = text.removesuffix("\n").split("\n")
                matches = [number for number, line in enumerate(lines) if search(line)]
                if matches and query.mode == "content":
                    yield from _excerpts(self._shown(path), lines, matches, query.context)
                elif matches:
                    yield self._shown(path) + f":{len(matches)}" * (query.mode == "count")

    def _texts(self) -> Iterator[tuple[str, str]]:
        for path, folder in _with_folders(self._files()):
            with suppress(OSError), open_file(os.path.basename(path), folder) as file:
                if b"\0" in (start := file.read(_SNIFFED)):
                    continue
                if os.fstat(file.fileno()).st_size > MAX_FILE_SIZE:
                    self.notes.append(f"{self._shown(path)} is too large to search.")
                    continue
                text = (start + file.read()).decode("utf-8-sig", "replace")
                yield path, text.replace("\r\n", "\n")

    def _shown(self, path: str) -> str:
        return os.fsencode(path.removeprefix(self._prefix)).decode(errors="replace")


def _with_folders(paths: Iterable[str]) -> Iterator[tuple[str, int]]:
    for parent, siblings in groupby(paths, os.path.dirname):
        with suppress(OSError), open_folder(Path(parent)) as folder:
            for path in siblings:
                yield path, folder


def _excerpts(name: str, lines: list[str], matches: list[int], context: int) -> Iterator[str]:
    shown_to = 0
    for match, following in zip(matches, [*matches[1:], len(lines)], strict=True):
        numbers = range(max(match - context, shown_to), min(match + context + 1, following))
        shown_to = numbers.stop
        marks = {match: ":"}
        yield "\n".join(
            f"{name}{marks.get(n, '-')}{n + 1}{marks.get(n, '-')}{lines[n][:LINE_SENT]}"
            for n in numbers
        )


def main() -> None:
    query = Query(**json.loads(sys.argv[1]))
    search = Search(query)
    results = search.results()
    for result in islice(results, query.limit):
        sys.stdout.buffer.write(f"{result}\n".encode())
    if next(results, None) is not None:
        search.notes.append(f"Only the first {query.limit} are shown. Narrow it, or raise limit.")
    for note in dict.fromkeys(search.notes):
        sys.stdout.buffer.write(f"[{note}]\n".encode())


if __name__ == "__main__":
    main()
