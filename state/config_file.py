"""Read the configuration file, with errors that name the file, the key and the fix."""

import re
import tomllib
from collections.abc import Mapping
from os.path import expanduser
from pathlib import Path

from attrs import evolve

from .config import PRESET_PROVIDERS, Config, ToolConfig
from .errors import ConfigError, Malformed
from .strict import structure

MAX_FILE_SIZE = 1024 * 1024

_REFERENCE = re.compile(r"(\$?)\$\{(\w+)\}")


def load_config(path: Path, environ: Mapping[str, str], *, required: bool) -> Config:
    """The result has the preset providers, absolute folders and no `${NAME}` left to expand."""
    try:
        text = _read(path) if required or path.exists() else ""
        config = structure(_parse(text), Config)
        config = evolve(
            config,
            providers=PRESET_PROVIDERS | config.providers,
            tools={
                name: _resolve(name, tool, path.parent, environ)
                for name, tool in config.tools.items()
            },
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
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise Malformed(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Malformed("is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_FILE_SIZE:
        raise Malformed(f"is longer than the limit of {MAX_FILE_SIZE:,} characters")
    return text


def _parse(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise Malformed(f"not valid TOML: {error}") from None
    except RecursionError:
        raise Malformed("not valid TOML: it is nested too deeply") from None


def _resolve(name: str, tool: ToolConfig, folder: Path, environ: Mapping[str, str]) -> ToolConfig:
    def expand(key: str, value: str) -> str:
        def substitute(reference: re.Match[str]) -> str:
            escaped, variable = reference.groups()
            if escaped:
                return reference[0][1:]
            if variable not in environ:
                raise Malformed(
                    f"tools.{name}.env.{key}: {variable} is not set; "
                    "export it before you start Roost"
                )
            return environ[variable]

        return _REFERENCE.sub(substitute, value)

    return evolve(
        tool,
        env={key: expand(key, value) for key, value in tool.env.items()},
        cwd=tool.cwd and str(folder.absolute() / expanduser(tool.cwd)),
    )
