"""`Opentoolfile.json`: what an artifact is, and how it is run."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Annotated

from attrs import Factory, frozen

from ..config import Argument
from ..errors import Malformed
from ..strict import Foreign, Must, parse_json, structure, unstructure
from .words import NAME, Budget, Expander, Token, tokens

FILE_NAME = "Opentoolfile.json"
MAX_SIZE = 1024 * 1024
LATEST = "latest"

Label = Annotated[
    str,
    Must(
        "1 to 200 printable characters, and not blank",
        lambda text: text.strip() and text.isprintable() and len(text) <= 200,
    ),
]
_Name = Annotated[str, Must("a name without an equals sign", re.compile("[^=\0]+").fullmatch)]
_PLAIN_VALUE = re.compile(r"[\w@%+=:,./-]*")
_BARE_REFERENCE = re.compile(rf"\$({NAME})")


@frozen
class Build(Foreign):
    args: dict[_Name, Argument] = Factory(dict)
    runs: list[str] = Factory(list)


@frozen
class Run(Foreign):
    """Each value is shell text, since OpenTool hands them all to bash."""

    entrypoint: Argument
    workdir: Argument = "."
    envs: dict[_Name, Argument] = Factory(dict)
    cmds: list[Argument] = Factory(list)

    @property
    def command(self) -> str:
        """Joined before it is split, because a quote may open in one part and close in another."""
        return " ".join([self.entrypoint, *self.cmds])


@frozen(kw_only=True)
class Manifest(Foreign):
    name: Label
    tag: Label = LATEST
    os: Label
    cpu_arch: Label
    abi: str | None = None
    build: Build
    run: Run

    @classmethod
    def decode(cls, data: bytes) -> "Manifest":
        return structure(parse_json(data), cls)

    def encode(self) -> bytes:
        return json.dumps(unstructure(self), indent=2, ensure_ascii=False).encode() + b"\n"

    def variables(
        self, environ: Mapping[str, str], on_unset: Callable[[str], None] = lambda name: None
    ) -> "Variables":
        return Variables(self.build.args, self.run.envs, environ, on_unset)

    def workdir(self) -> str:
        """In no environment, so that it is the same folder at a build and at every launch."""
        return self.variables({}).path(self.run.workdir or ".")

    def check_entrypoint(self, is_file: Callable[[str], bool]) -> None:
        """A bare name may be on the path, but any other must be in the archive."""
        source, workdir = self.run.entrypoint, self.workdir()
        program, *_ = self.variables({}).words(source) or [""]
        if not program or "\\" in source + program:
            raise Malformed(f"the entrypoint {source!r} is blank or has a backslash")
        path = _inside(posixpath.join(workdir, program))
        if "/" in program and not is_file(path):
            raise Malformed(f"the entrypoint {program} is not in the workdir, {workdir}")

    def describes(self, name: str, version: str) -> bool:
        def plain(name: str) -> str:
            return name.strip().lower().removeprefix("opentool-server-")

        return (plain(self.name), self.tag) == (plain(name), version)


class Variables:
    """The ARG and ENV values of a manifest, in one environment. Methods raise `Malformed`."""

    def __init__(
        self,
        args: Mapping[str, str],
        envs: Mapping[str, str],
        environ: Mapping[str, str],
        on_unset: Callable[[str], None],
    ) -> None:
        self._budget = Budget()
        self.args = _evaluate(args, Expander(environ, self._budget))
        self.envs = _evaluate(envs, Expander({**environ, **self.args}, self._budget, on_unset))
        own, sources = self.args | self.envs, {**args, **envs}
        self._expander = Expander({**environ, **own}, self._budget, on_unset)
        # OpenTool pastes every value into the command. That is kept for the values it could read.
        # One that needed quotes is data, and is left for the shell to take from the environment.
        self._pasted = {
            name: value
            for name, value in own.items()
            if _PLAIN_VALUE.fullmatch(value)
            or (value == sources[name] and not re.search(r"[\s='\"]", value))
        }

    def script(self, source: str) -> str:
        """For a shell whose environment has `args` and `envs`."""
        return "".join(map(self._paste, tokens(source)))

    def words(self, source: str) -> list[str]:
        return self._expander.words(self.script(source))

    def path(self, source: str) -> str:
        """Relative to the root of the archive, with no `.` or `..` in it."""
        path = self._expander.value(source)
        if not path.strip():
            raise Malformed(f"{source} is blank; for the whole project, write a dot")
        if "\\" in source + path:
            raise Malformed(f"{source} has a backslash; use / in a path, and quotes for a blank")
        return _inside(path)

    def _paste(self, token: Token) -> str:
        if token.quote == "'":
            return _BARE_REFERENCE.sub(lambda found: self._or(found[1], found[0]), token.source)
        if token.variable and not token.test:
            return self._or(token.variable, token.source)
        return token.source

    def _or(self, name: str, otherwise: str) -> str:
        return self._budget.spend(self._pasted[name]) if name in self._pasted else otherwise


def _evaluate(sources: Mapping[str, str], expander: Expander) -> dict[str, str]:
    return {name: expander.value(source) for name, source in sources.items()}


def _inside(path: str) -> str:
    normal = posixpath.normpath(path)
    if posixpath.isabs(normal) or normal.split("/")[0] == "..":
        raise Malformed(f"{path} must be a relative path that stays inside the project")
    return normal
