"""The file of the tools that were added on request. People may edit it too."""

from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from attrs import Factory, asdict, evolve, frozen

from .config import Config, Name, ToolConfig, supervised
from .config_file import blaming, parse_toml, read_file
from .errors import Malformed, UnsetVariable
from .files import MAX_TEXT_SIZE, explaining_errors, replace_text
from .strict import structure
from .tool_tables import LOCAL_ONLY, REMOTE_ONLY, Surroundings, Unusable

Table = dict[str, Any]

_HEADING = "# Written by `roost tool add` and `import`. After editing it, run `roost reload`.\n"


@frozen
class _File:
    tools: dict[Name, ToolConfig] = Factory(dict)


@frozen
class AddedTools:
    """Its methods block."""

    path: Path
    environ: Mapping[str, str]

    def join(self, config: Config, excused: Container[str] | None = None) -> Config:
        """The configuration with these tools after its own.

        One that lacks a variable, and is `excused` as all are by default, fails alone.
        """
        text, tools = self._read(), dict(config.tools)
        with blaming(self.path):
            for name, table in structure(parse_toml(text), _File).tools.items():
                if name in supervised(config):
                    raise Malformed(f"tools.{name}: is in the configuration too; remove one")
                try:
                    tools[name] = self._surroundings.tool(name, table)
                except UnsetVariable as error:
                    if excused is not None and name not in excused:
                        raise
                    tools[name] = Unusable(**asdict(table, recurse=False), reason=str(error))
        return evolve(config, tools=tools)

    def tables(self) -> dict[str, Table]:
        """As they are written."""
        return self._tables_in(self._read())

    def check(self, name: str, table: Table) -> ToolConfig:
        return self._surroundings.tool(name, structure({"tools": {name: table}}, _File).tools[name])

    def save(self, name: str, table: Table | None) -> None:
        """Put that table in the file, or for None take it out. Every other line stays."""
        tables = self._tables_in(text := self._read())
        wanted = {other: each for other, each in (tables | {name: table}).items() if each}
        if wanted == tables:
            return
        section = next(iter(parse_toml(text)), "tools")  # In whatever letter case.
        edited = _spliced(text, name, tomli_w.dumps({section: {name: table}}) if table else "")
        with blaming(self.path):
            if len(edited.encode()) > MAX_TEXT_SIZE:
                raise Malformed(f"would be over its limit of {MAX_TEXT_SIZE:,} bytes")
            if _tools_in(_parse_or_empty(edited)) != wanted:
                raise Malformed(
                    f"give each tool a [tools.NAME] heading, so that {name} can be edited"
                )
        with explaining_errors(f"write {self.path}"):
            replace_text(self.path.resolve(), edited)

    def _read(self) -> str:
        with blaming(self.path):
            return read_file(self.path) if self.path.exists() else _HEADING

    def _tables_in(self, text: str) -> dict[str, Table]:
        with blaming(self.path):
            structure(data := parse_toml(text), _File)
        return _tools_in(data)

    @property
    def _surroundings(self) -> Surroundings:
        return Surroundings(self.path.parent, self.environ)


def overlaid(old: Table, new: Table) -> Table:
    """What is not given stays, except what was for another url, or for a program and not a url."""
    old, new = _normal(old), _normal(new)
    has_moved = new.get("url", old.get("url")) != old.get("url") or "command" in new
    dropped = ["url", *REMOTE_ONLY] if has_moved else []
    if "url" in new:
        dropped += LOCAL_ONLY
    kept = {key: value for key, value in old.items() if key not in dropped}
    by_name = {
        key: kept[key] | new[key]
        for key in ("env", "headers")
        if key in kept and isinstance(new.get(key), dict)
    }
    return {"protocol": "mcp"} | kept | new | by_name


def _normal(table: Table) -> Table:
    """TOML has no null."""

    def given(values: Any) -> Any:
        is_table = isinstance(values, dict)
        return (
            {key: each for key, each in values.items() if each is not None} if is_table else values
        )

    return {key.strip().lower().replace("-", "_"): given(v) for key, v in given(table).items()}


def _spliced(text: str, name: str, written: str) -> str:
    """With `written` in place of that tool's headings and keys, or else at the end."""
    lines: list[str] = []
    is_inside = False
    for line in (text.rstrip("\n") + "\n").split("\n")[:-1]:
        if line.lstrip().startswith("[") and (heading := _tools_in(_parse_or_empty(line))):
            is_inside = name in heading
        if (
            not is_inside
            or line.lstrip().startswith("#")
            or (not line.strip() and lines[-1:] != [""])
        ):
            lines.append(line)
        elif written:
            lines, written = [*lines, written.rstrip("\n")], ""
    return "\n".join(lines).rstrip("\n") + "\n" + f"\n{written}" * bool(written)


def _tools_in(data: Table) -> dict[str, Table]:
    return next(iter(data.values()), {})


def _parse_or_empty(text: str) -> Table:
    with suppress(Malformed):
        return parse_toml(text)
    return {}
