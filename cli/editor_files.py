"""The MCP servers in the JSON of Claude, Cursor, VS Code and their like, as Roost's tables."""

import io
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyjson5
from attrs import Factory, frozen
from dotenv import dotenv_values

from ..state.errors import Malformed
from ..state.files import read_text
from ..state.strict import Foreign, structure

Json = dict[str, Any]
Ask = Callable[[str, Json], str | None]
"""Gets the value of one of VS Code's inputs, given its id and its definition."""

MAX_SIZE = 64 * 1024 * 1024
"""Claude Code keeps its history in the same file."""

_SECTIONS = ("mcpservers", "servers", "mcp.servers")
_PROJECT_FOLDERS = (".vscode", ".cursor")
_REFERENCE = re.compile(r"\$\{([^{}]*)\}")
_VARIABLE = re.compile(r"(?:env:)?([A-Za-z_]\w*)(?::-(.*))?", re.A)


@frozen
class _Server(Foreign):
    command: Any = None
    args: list[Any] = Factory(list)
    env: dict[str, Any] = Factory(dict)
    env_file: str | None = None
    cwd: str | None = None
    url: str | None = None
    server_url: str | None = None
    http_url: str | None = None
    headers: dict[str, Any] = Factory(dict)
    type: str = ""
    disabled: bool = False
    enabled: bool = True


class LeftOut(Exception):
    """For a reason that is no fault."""


@frozen
class Found:
    name: str
    """One that Roost can use."""
    table: Callable[[], Json]
    """Raises `Malformed` or `LeftOut`."""


def find_servers(file: Path, environ: Mapping[str, str], ask: Ask) -> list[Found]:
    try:
        data = pyjson5.decode(text := read_text(file, MAX_SIZE), maxdepth=200)
    except pyjson5.Json5DecoderException as error:
        raise Malformed(f"is not valid JSON: {_explain(str(error.message), text)}") from None
    top, project = _folded(data), _project_of(file.absolute())
    settings = _folded(top.get("mcp") or _folded(top.get("settings")).get("mcp"))
    inputs = top.get("inputs") or settings.get("inputs")
    inputs = [*map(_object, inputs)] if isinstance(inputs, list) else []
    translator = partial(_Translator, environ, ask, {str(each.get("id")): each for each in inputs})
    sections = [(_section(top) or _section(settings) or _bare(data), project)]
    sections += [(_section(_folded(p)), Path(at)) for at, p in _object(top.get("projects")).items()]
    found = [
        Found(_usable_name(name), partial(translator(folder).table, server))
        for section, folder in sections
        for name, server in section.items()
    ]
    if not found:
        raise Malformed('has no MCP servers under "mcpServers" or "servers"')
    return found


@frozen
class _Translator:
    _environ: Mapping[str, str]
    _ask: Ask
    _inputs: dict[str, Json]
    _project: Path | None

    def table(self, data: object) -> Json:
        server = structure(data, _Server)
        if server.disabled or not server.enabled:
            raise LeftOut("it is disabled")
        url = server.url or server.server_url or server.http_url
        if bool(url) == bool(server.command):
            raise Malformed("must have either a command or a url")
        parts = self._remote(server, url) if url else self._local(server)
        return {"protocol": "mcp"} | {key: value for key, value in parts.items() if value}

    def _remote(self, server: _Server, url: str) -> Json:
        transport = "sse" if server.type.lower() == "sse" else None
        transport = "streamable-http" if "http" in server.type.lower() else transport
        return {
            "url": self._later(url),
            "headers": self._all(server.headers),
            "transport": transport,
        }

    def _local(self, server: _Server) -> Json:
        folder = self._project or Path.home()
        env = self._from_file(folder / self._now(server.env_file)) if server.env_file else {}
        env |= self._all(server.env)
        words = [self._now(_text(word), env) for word in _words(server, folder)]
        words[0] = os.path.expanduser(words[0])
        if any(Path(a).name == "roost" and b == "mcp" for a, b in pairwise(words)):
            raise LeftOut("it is Roost itself")
        cwd = folder / os.path.expanduser(self._now(server.cwd or ""))
        return {"command": words, "cwd": str(cwd), "env": env}

    def _from_file(self, file: Path) -> dict[str, str]:
        try:
            values = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False)
        except OSError as error:
            raise Malformed(f"envFile: cannot read {file}: {error.strerror}") from None
        return {name: _literal(value) for name, value in values.items() if value is not None}

    def _all(self, values: Json) -> dict[str, str]:
        return {name: self._later(_text(each)) for name, each in values.items() if each is not None}

    def _later(self, text: str) -> str:
        """For where the daemon expands variables, so that no secret need be written down."""

        def translate(reference: re.Match[str]) -> str:
            if (known := self._editors_own(reference[1])) is not None:
                return _literal(known)
            return "${" + self._as_variable(reference[1]).removeprefix("env:") + "}"

        return _REFERENCE.sub(translate, text)

    def _now(self, text: str, own_env: Mapping[str, str] = {}) -> str:
        def expand(reference: re.Match[str]) -> str:
            if (known := self._editors_own(reference[1])) is not None:
                return known
            variable = _VARIABLE.fullmatch(self._as_variable(reference[1]))
            assert variable
            name, default = variable.groups()
            if reference[1] in own_env:  # Programs such as mcp-remote expand these themselves.
                return reference[0]
            if (value := self._environ.get(name) or default) is None:
                raise Malformed(f"needs {name} for {reference[0]}; export it, and import again")
            return value

        return _REFERENCE.sub(expand, text)

    def _editors_own(self, name: str) -> str | None:
        if name.startswith("input:"):
            return self._ask(id := name.removeprefix("input:"), self._inputs.get(id, {}))
        if name.startswith("workspace") and self._project is None:
            raise Malformed(
                f"uses ${{{name}}}, but this file has no project; add it with `roost tool add`"
            )
        project = self._project or Path()
        return {
            "workspaceFolder": str(project),
            "workspaceRoot": str(project),
            "workspaceFolderBasename": project.name,
            "userHome": str(Path.home()),
            "pathSeparator": "/",
            "/": "/",
        }.get(name)

    def _as_variable(self, name: str) -> str:
        if name.startswith("input:"):
            return re.sub(r"\W", "_", name.removeprefix("input:"), flags=re.A).upper()
        if not _VARIABLE.fullmatch(name):
            raise Malformed(f"uses ${{{name}}}, which only its editor can fill in")
        return name


def _words(server: _Server, folder: Path) -> Iterator[object]:
    """Cursor also takes a whole command line as the command."""
    command = server.command
    if isinstance(command, str) and not server.args and not os.path.exists(folder / command):
        try:
            command = shlex.split(command) or [""]
        except ValueError as error:
            raise Malformed(f"command: {str(error).lower()}") from None
    yield from (*(command if isinstance(command, list) else [command]), *server.args)


def _text(value: object) -> str:
    if isinstance(value, dict | list) or value is None:
        raise Malformed(f"has {pyjson5.encode(value)[:80]} where a string must be")
    return value if isinstance(value, str) else pyjson5.encode(value)


def _literal(text: str) -> str:
    return re.sub(r"\$\{\w+(:-[^{}]*)?\}", r"$\g<0>", text)


def _project_of(file: Path) -> Path | None:
    if file.parent.name in _PROJECT_FOLDERS:
        folder = file.parent.parent
    elif file.name == ".mcp.json" or file.suffix == ".code-workspace":
        folder = file.parent
    else:
        return None
    return None if folder == Path.home() else folder


def _section(settings: Json) -> Json:
    return {name: each for key in _SECTIONS for name, each in _object(settings.get(key)).items()}


def _bare(data: object) -> Json:
    """A plugin's file, or a snippet from a README, has nothing around its servers."""
    return {
        n: each for n, each in _object(data).items() if _folded(each).keys() & {"command", "url"}
    }


def _usable_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-._")[-64:].lstrip("-._") or name


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _folded(value: object) -> Json:
    return {key.lower(): each for key, each in _object(value).items()}


def _explain(problem: str, text: str) -> str:
    """The parser counts characters, and people count lines."""
    return re.sub(
        r"near (\d+)", lambda near: f"on line {text.count(chr(10), 0, int(near[1])) + 1}", problem
    )
