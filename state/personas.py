"""Rho's persona files: Markdown, under a few `key: value` lines between two `---`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import platformdirs
from attrs import frozen

from .errors import Malformed, UnknownPersona
from .files import open_regular, read_text
from .home import Home

_RULE = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)


@frozen
class Persona:
    name: str
    prompt: str
    model: str | None = None


def persona_folders(home: Home, environ: Mapping[str, str]) -> list[Path]:
    """Roost's own, then wherever Rho may keep them."""
    rho_states = [
        Path(environ.get("RHO_STATE_DIR") or platformdirs.user_state_dir("rho")),
        platformdirs.user_config_path("rho") / "state",
        Path.home() / ".rho/state",
    ]
    return [home.personas, *(state / "agents" for state in rho_states)]


def find_persona(folders: list[Path], name: str) -> Persona:
    """A broken file is passed over, unless it seems to be the one that is asked for."""
    found: dict[str, Persona] = {}
    problem = None
    for file in _files(folders):
        try:
            persona = parse_persona(read_text(open_regular(file)), file.stem)
        except (Malformed, OSError) as error:
            if file.stem.casefold() == name.casefold():
                problem = f"{file}: {getattr(error, 'strerror', error)}"
        else:
            found.setdefault(persona.name, persona)
    alike = (each for each in found.values() if each.name.casefold() == name.casefold())
    if match := found.get(name) or next(alike, None):
        return match
    known = f"use {', '.join(sorted(found))}, or " if found else ""
    raise UnknownPersona(
        problem or f"there is no persona {name!r}; {known}add its file to {folders[0]}"
    )


def parse_persona(text: str, default_name: str) -> Persona:
    text, settings = text.strip(), {}
    if _RULE.match(text):
        if len(parts := _RULE.split(text, maxsplit=2)) < 3:
            raise Malformed("has no --- line to close its front matter")
        _, front_matter, text = parts
        for line in front_matter.split("\n"):
            key, _, value = line.partition(":")
            settings[key.strip().lower()] = _unquoted(value.strip())
    model = settings.get("model", "")
    model = "" if model.lower() == "inherit" else model
    return Persona(settings.get("name") or default_name, text.strip(), model or None)


def _unquoted(value: str) -> str:
    quoted = re.match(r"""(["'])(.*)\1""", value)
    return quoted[2] if quoted else value.partition(" #")[0].rstrip()


def _files(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(OSError):
            yield from sorted(file for file in folder.iterdir() if file.suffix.lower() == ".md")
