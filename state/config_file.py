"""Read the configuration file, with errors that name the file, the key and the fix."""

import re
import tomllib
from collections.abc import Mapping
from os.path import expanduser
from pathlib import Path
from typing import TypeVar

from attrs import evolve

from . import opentool_config
from .config import PRESET_PROVIDERS, Config, ToolConfig, ToolSettings
from .errors import ConfigError, Malformed
from .files import read_text
from .strict import structure

S = TypeVar("S", bound=ToolSettings)

_REFERENCE = re.compile(r"(\$?)\$\{(\w+)\}")


def load_config(path: Path, environ: Mapping[str, str], *, required: bool) -> Config:
    """The result has the preset providers, absolute folders and no `${NAME}` left to expand."""
    try:
        text = _read(path) if required or path.exists() else ""
        if path.suffix.lower() == ".json":
            config = opentool_config.parse(text, path)
        else:
            config = structure(_parse(text), Config)
        config = evolve(
            config,
            providers=PRESET_PROVIDERS | config.providers,
            tools={
                name: _expand_env(f"tools.{name}", _locate(tool, path.parent), environ)
                for name, tool in config.tools.items()
            },
            created_tools=_expand_env("created_tools", config.created_tools, environ),
        )
        if config.agent.model is not None:
            check_model("agent.model", config.agent.model, config)
    except Malformed as error:
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in error.problems)) from None
    return config


def check_model(key: str, model: str, config: Config) -> None:
    provider, _, name = model.partition("/")
    if not name or provider not in config.providers:
        raise Malformed(
            f'{key}: must be "provider/model", where the provider is one of '
            f"{', '.join(sorted(config.providers))} or has a [providers.NAME] table"
        )


def _read(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        raise Malformed(f"cannot be read: {error.strerror}") from None


def _parse(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise Malformed(f"not valid TOML: {error}") from None
    except RecursionError:
        raise Malformed("not valid TOML: it is nested too deeply") from None


def _locate(tool: ToolConfig, folder: Path) -> ToolConfig:
    return evolve(tool, cwd=tool.cwd and str(folder.absolute() / expanduser(tool.cwd)))


def _expand_env(table: str, tool: S, environ: Mapping[str, str]) -> S:
    def expand(key: str, value: str) -> str:
        def substitute(reference: re.Match[str]) -> str:
            escaped, variable = reference.groups()
            if escaped:
                return reference[0][1:]
            if variable not in environ:
                raise Malformed(
                    f"{table}.env.{key}: {variable} is not set; export it before you start Roost"
                )
            return environ[variable]

        return _REFERENCE.sub(substitute, value)

    return evolve(tool, env={key: expand(key, value) for key, value in tool.env.items()})
