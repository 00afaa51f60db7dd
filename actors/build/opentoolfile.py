"""The Opentoolfile language. No I/O."""

import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from attrs import Factory, define, frozen

from ...state.artifacts.words import NAME, Budget, Token, in_place_of, split_source, tokens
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
_EXPANSION = re.compile(r"\$[({]|`")
_SHELL_SYNTAX = re.compile(rf"{_EXPANSION.pattern}|[*;|<>]|&&|(?<!\S)&(?!\S)")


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
    first_uses: dict[str | None, int] = Factory(dict)
    """Where each variable is first referred to."""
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
        self._texts: dict[str, str] = {}
        self._used_by_steps: set[str | None] = set()

    def take(self, instruction: Instruction) -> None:
        recipe, line, name, text = self.recipe, instruction.line, instruction.name, instruction.text
        if name in _DOCKER_ONLY:
            recipe.warn(line, f"{name} means nothing in an Opentoolfile, and is skipped")
            return
        if name not in _INSTRUCTIONS:
            likely = difflib.get_close_matches(name[:20], _INSTRUCTIONS, n=1)
            fix = f"did you mean {likely[0]}?" if likely else f"use {', '.join(_INSTRUCTIONS)}"
            raise Malformed(f"{name[:40]} is not an instruction; {fix}")
        if not text and name != "CMD":
            raise Malformed(f"{name} needs something after it")
        recipe.lines[name], self._texts[name] = line, text
        used = [token.variable for token in tokens(text)]
        for variable in used:
            recipe.first_uses.setdefault(variable, line)
        if name == "RUN":
            recipe.steps.append(Step(line, lists.run_script(text, partial(recipe.warn, line))))
            self._used_by_steps.update(used)
        elif name not in ("ARG", "ENV"):
            lists.check_closed(text)
        else:
            for key, value in _pairs(name, text):
                self._define(instruction, key, value)

    def finish(self) -> Recipe:
        recipe, lines, texts = self.recipe, self.recipe.lines, self._texts
        if "WORKDIR" not in lines:
            raise BadOpentoolfile("has no WORKDIR; add one that names the folder to pack, or .")
        if "ENTRYPOINT" not in lines:
            raise BadOpentoolfile("has no ENTRYPOINT; add one that names the program to run")
        with blaming(lines["WORKDIR"]):
            recipe.workdir = " ".join(lists.command_parts(texts["WORKDIR"]))
            if not recipe.workdir:
                raise Malformed("WORKDIR needs a folder")
        with blaming(lines["ENTRYPOINT"]):
            words = lists.entrypoint_words(texts["ENTRYPOINT"], recipe.args | recipe.envs)
            recipe.entrypoint = words[1:] if words[:1] == ["exec"] else words
            if not recipe.entrypoint:
                raise Malformed("ENTRYPOINT needs a program")
            self._warn_of_syntax(lines["ENTRYPOINT"], " ".join(words), _SHELL_SYNTAX)
        if line := lines.get("CMD"):
            with blaming(line):
                recipe.cmds = lists.command_parts(texts["CMD"], words, partial(recipe.warn, line))
            self._warn_of_syntax(line, " ".join(recipe.cmds), _SHELL_SYNTAX)
        return recipe

    def _warn_of_syntax(self, line: int, source: str, syntax: re.Pattern[str]) -> None:
        def is_live(token: Token) -> bool:
            return token.quote != "'" and not token.variable and token.source == token.text

        live = [token for token in tokens(source) if is_live(token)]
        unquoted = "".join(token.text for token in live if not token.quote)
        if found := syntax.search(unquoted) or _EXPANSION.search("".join(t.text for t in live)):
            self.recipe.warn(line, f"no shell launches a tool, so it gets {found[0]} as plain text")

    def _define(self, instruction: Instruction, key: str, value: str) -> None:
        """A manifest has one value for each name, so earlier ones are written into later ones."""
        recipe, table = self.recipe, self.recipe.envs
        # Spelt out, because a ~ means home only at the start of a value.
        value = self._inline(re.sub(r"^~(?=/|$)", "${HOME}", value), recipe.envs)
        if instruction.name == "ARG":
            value, table = self._inline(value, recipe.args), recipe.args
        else:
            self._warn_of_syntax(instruction.line, value, _EXPANSION)
        if key in self._used_by_steps and table.get(key, value) != value:
            recipe.warn(instruction.line, f"this value of {key} also applies to each RUN above")
        table[key] = value

    def _inline(self, source: str, earlier: Mapping[str, str]) -> str:
        pieces = []
        for token in tokens(source):
            if token.variable is None or token.variable not in earlier:
                pieces.append(token.source)
                continue
            value = self._budget.spend(earlier[token.variable])
            if token.test and (other := re.fullmatch(rf'"?\$\{{?({NAME})\}}?"?', value)):
                pieces.append(f"${{{other[1]}{token.test}{self._inline(token.text, earlier)}}}")
                continue
            if token.prefers_text(value.strip("'\"")):
                value = self._inline(token.text, earlier)
            pieces.append(f"{token.quote}{in_place_of(token.source, value)}{token.quote}")
        return "".join(pieces)


def _pairs(name: str, text: str) -> Iterator[tuple[str, str]]:
    words = split_source(text)
    if name == "ENV" and "=" not in words[0] and len(words) > 1 and words[1][0] != "=":
        words = [f"{words[0]}={text.removeprefix(words[0]).strip()}"]  # Docker's older form.
    only_declares = name == "ARG" and all(word.isidentifier() for word in words)
    for word in [] if only_declares else words:
        if (pair := _PAIR.fullmatch(word)) is None or pair[2] is None:
            raise Malformed(
                f"{name} takes NAME=VALUE, and {word[:40]} is not that; "
                "put a value with blanks in quotes, and no blank around the ="
            )
        yield pair[1], pair[2]
