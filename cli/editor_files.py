"""Find the MCP servers in the JSON of Claude, Cursor, VS Code and their like."""

import json
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, count
from pathlib import Path

from attrs import frozen

from ..state.errors import Malformed
from ..state.files import read_text
from ..state.json_object import Json
from .editor_servers import Ask, Translator

MAX_SIZE = 64 * 1024 * 1024
"""Claude Code keeps its history in the same file."""

_SECTIONS = ("mcpservers", "servers", "mcp.servers")
_PROJECT_FOLDERS = (".vscode", ".cursor")
_CLAUDE_CODES = (".mcp.json", ".claude.json")
_STRING = r'(?P<string>"(?:[^"\\\n]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//.*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[}\]])")


@frozen
class Found:
    name: str
    """One that Roost can use."""
    written: str
    table: Callable[[], Json]
    """Raises `Malformed` or `LeftOut`."""

    @property
    def label(self) -> str:
        return self.name if self.name == self.written else f"{self.written} (as {self.name})"


def find_servers(file: Path, environ: Mapping[str, str], ask: Ask) -> list[Found]:
    data, file = _parse(read_text(file, MAX_SIZE)), Path(os.path.abspath(file))  # noqa: PTH100
    top = _folded(data)
    settings = _folded(top.get("mcp") or _folded(top.get("settings")).get("mcp"))
    inputs = top.get("inputs") or settings.get("inputs")
    by_id = {str(i.get("id")): i for i in map(_object, inputs if type(inputs) is list else ())}
    translator = partial(Translator, environ, ask, by_id, file.name in _CLAUDE_CODES)
    sections = [(_section(top) or _section(settings) or _bare(data), translator(_project_of(file)))]
    for folder, project in _object(top.get("projects")).items():
        disabled = _folded(project).get("disabledmcpservers")
        disabled = disabled if isinstance(disabled, list) else []
        sections.append((_section(_folded(project)), translator(Path(folder), disabled)))
    found: dict[str, Found] = {}
    for section, reader in sections:
        for name, server in section.items():
            where = reader.project.name if reader.project else ""
            suffixes = chain(["", where], map(str, count(2)))
            usable = next(n for s in suffixes if (n := _usable_name(name, s)) not in found)
            found[usable] = Found(usable, name, partial(reader.table, name, server))
    if not found:
        raise Malformed('has no MCP servers under "mcpServers" or "servers"')
    return [*found.values()]


def _parse(text: str) -> object:
    """Comments and trailing commas are blanked out, so that an error still has its place."""
    for extra in (_COMMENT, _TRAILING_COMMA):
        text = extra.sub(lambda found: found["string"] or re.sub(".", " ", found[0]), text)
    try:
        return json.loads(text)
    except ValueError as error:
        raise Malformed(f"is not valid JSON: {error}") from None
    except RecursionError:
        raise Malformed("is not valid JSON: it is nested too deeply") from None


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
    """A plugin's file, or a snippet from a README, has servers and nothing else."""
    servers = _object(data)
    return servers if all(_folded(s).keys() & {"command", "url"} for s in servers.values()) else {}


def _usable_name(name: str, suffix: str) -> str:
    usable = re.sub(r"[^A-Za-z0-9._-]+", "-", f"{name} {suffix}").rstrip("-._")
    return usable[-64:].lstrip("-._") or "server"


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _folded(value: object) -> Json:
    return {key.lower(): each for key, each in _object(value).items()}
