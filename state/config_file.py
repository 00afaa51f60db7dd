"""Read the configuration file, with errors that name the file, the key and the fix."""

import re
import tomllib
from collections.abc import Mapping
from os.path import expanduser
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from attrs import evolve

from . import opentool_config
from .config import (
    Config,
    ProviderConfig,
    ToolConfig,
    ToolSettings,
    is_loopback,
    qualify,
    server_id,
)
from .errors import ConfigError, Malformed
from .files import read_text
from .presets import FILE_SUFFIX, with_default_model, with_presets
from .strict import structure

S = TypeVar("S", bound=ToolSettings)
P = TypeVar("P", ToolConfig, ProviderConfig)

_REFERENCE = re.compile(r"(\$?)\$\{(\w+)\}")


def load_config(
    path: Path, environ: Mapping[str, str], *, required: bool, model: str | None = None
) -> Config:
    """The result has the preset providers, absolute folders and no `${NAME}` left to expand.

    `model` is the option that replaces the file's default model.
    """
    try:
        text = _read(path) if required or path.exists() else ""
        if path.suffix.lower() == ".json":
            config = opentool_config.parse(text, path)
        else:
            config = structure(_parse(text), Config)
        config = _complete(with_presets(config), folder := path.parent.absolute(), environ)
        if config.agent.model is not None and model is None:
            config = with_default_model(config, "agent.model", config.agent.model, folder, environ)
        _check_servers(config)
        _check_prices(config)
    except Malformed as error:
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in error.problems)) from None
    if model is None:
        return config
    if not model.lower().endswith(FILE_SUFFIX):
        model = qualify(model, config.agent.model)
    config = with_default_model(config, "--model", model, Path(), environ)
    _check_servers(config)  # A model's file adds one.
    return config


def _complete(config: Config, folder: Path, environ: Mapping[str, str]) -> Config:
    def locate(path: str) -> str:
        return str(folder / expanduser(path))

    def programs(section: str, tables: dict[str, P]) -> dict[str, P]:
        located = {name: evolve(t, cwd=t.cwd and locate(t.cwd)) for name, t in tables.items()}
        return {name: _expand_env(f"{section}.{name}", t, environ) for name, t in located.items()}

    return evolve(
        config,
        agent=evolve(config.agent, hidden_paths=[*map(locate, config.agent.hidden_paths)]),
        providers=programs("providers", config.providers),
        tools=programs("tools", config.tools),
        created_tools=_expand_env("created_tools", config.created_tools, environ),
    )


def _check_servers(config: Config) -> None:
    for name, provider in config.providers.items():
        if not provider.command:
            continue
        if server_id(name) in config.tools:
            raise Malformed(f"tools.{server_id(name)}: is the id of {name}'s server; rename it")
        if provider.base_url:
            url = urlsplit(provider.base_url)
            if url.scheme != "http" or not url.port or not is_loopback(url.hostname or ""):
                raise Malformed(
                    f'providers.{name}.base_url: with a command, must be like "http://127.0.0.1:'
                    '8080/v1"; or leave it out, and put {port} in the command'
                )
        elif not any("{port}" in text for text in (*provider.command, *provider.env.values())):
            raise Malformed(
                f"providers.{name}.command: must have {{port}} where the port goes, "
                "unless base_url says where it listens"
            )


def _check_prices(config: Config) -> None:
    for name in config.prices:
        provider = name.partition("/")[0]
        if provider not in config.providers and not provider.endswith(FILE_SUFFIX):
            raise Malformed(
                f'prices."{name}": must be named "provider/model" or "provider", where the '
                f"provider is one of {', '.join(sorted(config.providers))}"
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
