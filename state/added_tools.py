"""The file of the tools that were added on request. People may edit it too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import Factory, evolve, frozen

from .config import Config, Name, ToolConfig, server_id
from .config_file import blaming, parse_toml, read_file
from .errors import Malformed
from .files import MAX_TEXT_SIZE, explaining_errors, replace_text
from .strict import structure
from .tool_tables import Surroundings

_HEADING = "# Written by `roost tool add` and `import`. After editing it, run `roost reload`.\n"


@frozen
class _File:
    tools: dict[Name, ToolConfig] = Factory(dict)


@frozen
class AddedTools:
    """Its methods block."""

    path: Path
    environ: Mapping[str, str]

    def read(self) -> str:
        with blaming(self.path):
            return read_file(self.path) if self.path.exists() else _HEADING

    def write(self, text: str) -> None:
        with explaining_errors(f"write {self.path}"):
            replace_text(self.path.resolve(), text)

    def join(self, config: Config) -> Config:
        """The configuration with these tools after its own."""
        text = self.read()
        with blaming(self.path):
            added = self._complete(parse_toml(text))
            for name in added.keys() & configured_ids(config):
                raise Malformed(f"tools.{name}: is in the configuration too; remove one")
        return evolve(config, tools=config.tools | added)

    def check(self, name: str, table: dict[str, Any]) -> ToolConfig:
        return self._complete({"tools": {name: table}})[name]

    def names(self, text: str) -> list[str]:
        with blaming(self.path):
            return list(structure(parse_toml(text), _File).tools)

    def save(self, text: str, name: str, table: dict[str, Any] | None) -> None:
        """Write `text` with that table in it, or for None without one. Comments stay."""
        import tomlkit

        document = tomlkit.parse(text)
        section = next(iter(document), "tools")  # In whatever letter case.
        tools = document.setdefault(section, tomlkit.table(is_super_table=True))
        if table is None:
            tools.pop(name, None)
        else:
            tools[name] = {key: _inline(value) for key, value in _given(table).items()}
        if len((result := tomlkit.dumps(document)).encode()) > MAX_TEXT_SIZE:
            raise Malformed(f"{self.path} would be over its limit of {MAX_TEXT_SIZE:,} bytes")
        self.write(result)

    def _complete(self, data: object) -> dict[str, ToolConfig]:
        around = Surroundings(self.path.parent, self.environ)
        return {name: around.tool(name, t) for name, t in structure(data, _File).tools.items()}


def configured_ids(config: Config) -> list[str]:
    return [*config.tools, *(server_id(name) for name, p in config.providers.items() if p.command)]


def _given(table: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null."""
    return {key: value for key, value in table.items() if value is not None}


def _inline(value: object) -> object:
    import tomlkit

    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(_given(value))
    return table
