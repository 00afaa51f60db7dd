"""Read a commit without running anything that its repository, or its user, has configured.

Options such as --no-ext-diff would have to name every hook, filter, monitor and fetch that git has
or will gain. So git gets an empty repository of its own, which borrows only the objects.
"""

import os
import re
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from attrs import frozen

from ...state.staging import Staging
from ...supervisor import SpawnFailed
from ...supervisor.process import Spawner, describe_exit
from ..errors import ReviewFailed, TooMuchOutput
from ..excerpt import Excerpt

MAX_DIFF = 32 * 1024 * 1024
MAX_CHECKOUT = 2 * 1024**3
TIMEOUT = 300
_COMPLAINT_KEPT = 600
_CONFIG = """[core]
repositoryformatversion = 1
quotepath = false
symlinks = false
[extensions]
objectformat = {}
"""
# The commit's own .gitattributes could otherwise pass a text file off as binary.
_ATTRIBUTES = "* !diff -text -filter -ident -working-tree-encoding\n"
_ENTRY_SIZE = re.compile(rb"(?:^|\0)\d+ blob \w+ +(\d+)\t")
_BINARY = re.compile(rb"(?:^|\0)-\t-\t([^\0]*)")


@frozen
class Commit:
    sha: str
    parents: list[str]
    message: str


class Git:
    def __init__(self, spawner: Spawner, staging: Staging) -> None:
        # Looked up now, before any command can have put one of its own on the PATH.
        found = shutil.which("git", path=spawner.environment.get("PATH"))
        self._program = found and Path(found).absolute()
        self._spawner = spawner
        self._staging = staging

    @asynccontextmanager
    async def open(self, folder: Path) -> AsyncIterator["Repository"]:
        """The repository that `folder` is in."""
        questions = "--show-object-format", "--show-prefix", "--git-path", "objects"
        answers = await self.run(["-C", str(folder), "rev-parse", *questions], Path("/"), {})
        hashing, prefix, objects = os.fsdecode(answers).removesuffix("\n").split("\n", 2)
        async with self._staging.folder() as own:
            await self._staging.in_thread(partial(_make_empty, own, hashing))
            env = {
                **dict.fromkeys(["GIT_DIR", "GIT_WORK_TREE", "HOME", "XDG_CONFIG_HOME"], str(own)),
                **dict.fromkeys(["GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"], "1"),
                "GIT_CONFIG_GLOBAL": os.devnull,
                "GIT_OBJECT_DIRECTORY": str(folder / objects),
            }
            yield Repository([folder, *folder.parents][prefix.count("/")], self, own, env)

    async def run(self, arguments: Sequence[str], cwd: Path, env: Mapping[str, str]) -> bytes:
        if not self._program:
            raise ReviewFailed("git was not on the PATH when Roost started")
        complaint = Excerpt(_COMPLAINT_KEPT)
        with trio.move_on_after(TIMEOUT):
            async with AsyncExitStack() as running:
                reading, writing = os.pipe()
                output = await running.enter_async_context(trio.lowlevel.FdStream(reading))
                launch = self._spawner.open_tree(
                    [str(self._program), *arguments],
                    cwd=cwd,
                    env=env,
                    stdout=writing,
                    on_output=lambda data: complaint.write(data.decode(errors="replace")),
                    grace=0,
                )
                try:
                    tree = await running.enter_async_context(launch)
                except SpawnFailed as error:
                    raise ReviewFailed(str(error)) from None
                finally:
                    os.close(writing)
                data, status = await _read_all(output), await tree.wait()
            if status:
                said = " ".join(complaint.text().split()) or describe_exit(status)
                raise ReviewFailed(f"git: {said}")
            return data
        raise ReviewFailed(f"git took more than {TIMEOUT} s")


@frozen
class Repository:
    top: Path
    _git: Git
    _own: Path
    _env: Mapping[str, str]

    async def commit(self, sha: str) -> Commit:
        """Since git sees no branches, none can pass for the start of a commit's id."""
        try:
            full = (await self._run("rev-parse", "--verify", f"{sha}^{{commit}}")).decode().strip()
        except ReviewFailed as error:
            many = "ambiguous" in str(error)
            raise ReviewFailed(
                f"{self.top} has {'more than one' if many else 'no'} commit {sha}"
            ) from None
        stored = (await self._run("cat-file", "commit", full)).decode(errors="replace")
        head, _, message = stored.partition("\n\n")
        return Commit(full, re.findall(r"(?m)^parent ([0-9a-f]+)$", head), message.strip())

    async def diff(self, commit: Commit, hidden: Sequence[Path]) -> str:
        """Against its first parent, so a merge's is all that it brought in."""
        options = "--patch", "--find-renames", "--no-ext-diff", "--no-textconv"
        try:
            patch = await self._compare(commit, options, _pathspecs(hidden, "exclude"))
        except TooMuchOutput as error:
            raise ReviewFailed(f"the diff is {error}") from None
        return patch.decode(errors="replace")

    async def binary_files(self, commit: Commit) -> list[str]:
        counts = await self._compare(commit, ["--numstat", "-z"], [])
        return [name.decode(errors="replace") for name in _BINARY.findall(counts)]

    async def changed_among(self, commit: Commit, paths: Sequence[Path]) -> list[str]:
        names = (
            await self._compare(commit, ["--name-only", "-z"], _pathspecs(paths)) if paths else b""
        )
        return names.decode(errors="replace").split("\0")[:-1]

    async def check_out(self, commit: Commit, hidden: Sequence[Path], folder: Path) -> None:
        """A link becomes a file that holds its target's name."""
        try:
            listing = await self._run("ls-tree", "-r", "--long", "-z", commit.sha)
        except TooMuchOutput as error:
            raise ReviewFailed(f"their list is {error}") from None
        size = await trio.to_thread.run_sync(_total_size, listing)
        if size > MAX_CHECKOUT:
            raise ReviewFailed(f"they are over the limit of {MAX_CHECKOUT:,} bytes")
        await self._run("read-tree", commit.sha)
        if hidden:
            await self._run("rm", "-rfq", "--cached", "--ignore-unmatch", "--", *_pathspecs(hidden))
        await self._run("checkout-index", "--all", f"--prefix={folder}/")

    async def _compare(self, commit: Commit, options: Sequence[str], paths: list[str]) -> bytes:
        sides = [*(commit.parents[:1] or ["--root"]), commit.sha]
        try:
            return await self._run(
                "diff-tree", "-r", "--no-commit-id", *options, *sides, "--", *paths
            )
        except TooMuchOutput:
            raise
        except ReviewFailed as error:
            raise ReviewFailed(
                f"{error}; a shallow or partial clone may lack what it needs"
            ) from None

    async def _run(self, *arguments: str) -> bytes:
        return await self._git.run(arguments, self._own, self._env)


def _make_empty(folder: Path, hashing: str) -> None:
    for name in ("refs", "info"):
        (folder / name).mkdir()
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
    (folder / "config").write_text(_CONFIG.format(hashing))
    (folder / "info/attributes").write_text(_ATTRIBUTES)


async def _read_all(output: trio.abc.ReceiveStream) -> bytes:
    data = bytearray()
    while piece := await output.receive_some():
        data += piece
        if len(data) > MAX_DIFF:
            raise TooMuchOutput(f"over the limit of {MAX_DIFF:,} bytes")
    return bytes(data)


def _pathspecs(paths: Sequence[Path], *magic: str) -> list[str]:
    return [f":({','.join(['literal', 'icase', *magic])}){path}" for path in paths]


def _total_size(listing: bytes) -> int:
    return sum(int(entry[1]) for entry in _ENTRY_SIZE.finditer(listing))
