"""The Opentoolfile language. No I/O."""

import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from attrs import Factory, define, frozen

from ...state.artifacts.words import Budget, split_source, tokens
from ...state.errors import Malformed
from ..errors import BadOpentoolfile
from . import lists
from .lines import Instruction, instructions

_INSTRUCTIONS = ("ARG", "ENV", "RUN", "WORKDIR", "ENTRYPOINT", "CMD")
# OpenTool skips any line that it does not know. These are skipped too, and the rest are mistakes.
_DOCKER_ONLY = frozenset(
    "FROM LABEL MAINTAINER EXPOSE ADD COPY VOLUME USER ONBUILD STOPSIGNAL HEALTHCHECK SHELL".split()  # noqa: SIM905
)
_PAIR = re.compile(r"([^\s='\"\\$]+)(?:=(.*))?", re.S)
_OPERATOR = re.compile(r"&&?|\|\|?|;|\d?[<>].*")


@frozen
class Step:
    line: int
    script: str


@define
class Recipe:
    """Every value is shell text whose variables are still to be expanded."""

    args: dict[str, str] = Factory(dict)
    envs: dict[str, str] = Factory(dict)
    steps: list[Step] = Factory(list)
    workdir: str = ""
    entrypoint: list[str] = Factory(list)
    cmds: list[str] = Factory(list)
    lines: dict[str, int] = Factory(dict)
    """Where each instruction last appears."""
    warnings: list[str] = Factory(list)

    def warn(self, line: int, text: str) -> None:
        self.warnings.append(f"line {line}: {text}")


def parse(source: str) -> Recipe:
    if "\0" in source:
        line = source.count("\n", 0, source.index("\0")) + 1
        raise BadOpentoolfile(f"line {line}: has a NUL character; save the file as UTF-8")
    parser = _Parser()
    for instruction in instructions(source, parser.recipe.warn):
        with blaming(instruction.line):
            parser.take(instruction)
    return parser.finish()


@contextmanager
def blaming(line: int) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise BadOpentoolfile(f"line {line}: {error}") from None


class _Parser:
    def __init__(self) -> None:
        self.recipe = Recipe()
        self._budget = Budget()
        self._entrypoint = ""
        self._used: set[str | None] = set()

    def take(self, instruction: Instruction) -> None:
        recipe, line, name, text = self.recipe, instruction.line, instruction.name, instruction.text
        if name in _DOCKER_ONLY:
            return recipe.warn(line, f"{name} means nothing in an Opentoolfile, and is skipped")
        if name not in _INSTRUCTIONS:
            likely = difflib.get_close_matches(name[:20], _INSTRUCTIONS, n=1)
            fix = f"did you mean {likely[0]}?" if likely else f"use {', '.join(_INSTRUCTIONS)}"
            raise Malformed(f"{name[:40]} is not an instruction; {fix}")
        if not text and name != "CMD":
            raise Malformed(f"{name} needs something after it")
        if "\\u0000" in text and text.startswith("["):
            raise Malformed("a command cannot hold a NUL character")
        recipe.lines[name] = line
        match name:
            case "ARG" | "ENV":
                for key, value in _pairs(name, text):
                    self._define(instruction, key, value)
            case "RUN":
                recipe.steps.append(Step(line, lists.run_script(text)))
                self._used.update(token.variable for token in tokens(text))
            case "WORKDIR":
                split_source(text)
                recipe.workdir = " ".join(lists.command_parts(text)) if text[0] == "[" else text
            case "ENTRYPOINT":
                self._entrypoint = text
            case "CMD":
                recipe.cmds = lists.command_parts(text)
        return None

    def finish(self) -> Recipe:
        recipe = self.recipe
        if "WORKDIR" not in recipe.lines:
            raise BadOpentoolfile("has no WORKDIR; add one that names the folder to pack, or .")
        if "ENTRYPOINT" not in recipe.lines:
            raise BadOpentoolfile("has no ENTRYPOINT; add one that names the program to run")
        with blaming(recipe.lines["ENTRYPOINT"]):
            recipe.entrypoint = lists.entrypoint_words(self._entrypoint, recipe.args | recipe.envs)
            if not recipe.entrypoint:
                raise Malformed("ENTRYPOINT needs a program")
        for name, parts in (("ENTRYPOINT", recipe.entrypoint), ("CMD", recipe.cmds)):
            if mark := next(filter(_OPERATOR.fullmatch, split_source(" ".join(parts))), None):
                recipe.warn(recipe.lines[name], f"no shell starts a tool, so {mark} is an argument")
        return recipe

    def _define(self, instruction: Instruction, key: str, value: str) -> None:
        """A manifest has one value for each name, so earlier ones are written into later ones."""
        recipe = self.recipe
        value = self._inline(re.sub(r"^~(?=/|$)", "${HOME}", value), recipe.envs)
        table = recipe.envs
        if instruction.name == "ARG":
            value, table = self._inline(value, recipe.args), recipe.args
        if key in self._used and table.get(key, value) != value:
            recipe.warn(instruction.line, f"this value of {key} also applies to each RUN above")
        table[key] = value

    def _inline(self, source: str, earlier: Mapping[str, str]) -> str:
        pieces = []
        for token in tokens(source):
            if token.variable is None or token.variable not in earlier:
                pieces.append(token.source)
                continue
            value = earlier[token.variable]
            if token.prefers_text(value.strip("'\"")):
                value = self._inline(token.text, earlier)
            # Empty quotes keep what follows from becoming part of a name.
            end = '""' if re.search(r"\$\w*\Z", value[value.rfind("$") :]) else ""
            pieces.append(self._budget.spend(f"{token.quote}{value}{end}{token.quote}"))
        return "".join(pieces)


def _pairs(name: str, text: str) -> Iterator[tuple[str, str]]:
    words = split_source(text)
    if name == "ENV" and "=" not in words[0] and len(words) > 1 and words[1][0] != "=":
        words = [f"{words[0]}={text.removeprefix(words[0]).strip()}"]  # Docker's older form.
    for word in words:
        pair = _PAIR.fullmatch(word)
        if pair is None or (
            pair[2] is None and (name == "ENV" or "=" in text or not pair[1].isidentifier())
        ):
            raise Malformed(
                f"{name} takes NAME=VALUE, and {word[:40]} is not that; "
                "put a value with blanks in quotes, and no blank around the ="
            )
        if pair[2] is not None:
            yield pair[1], pair[2]
