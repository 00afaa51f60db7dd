"""From the text of an Opentoolfile to its instructions, without comments or line breaks."""

import re
from collections.abc import Callable, Iterator

from attrs import frozen

Warn = Callable[[int, str], None]

_MARK = re.compile(r"""\\.?|\$[({#]|["'(){}#]""")
_CLOSER = {"'": "'", '"': '"', "$(": ")", "(": ")", "${": "}"}


@frozen
class Instruction:
    line: int
    name: str
    text: str


def instructions(source: str, warn: Warn) -> Iterator[Instruction]:
    pieces: list[str] = []
    awaited: list[str] = []
    first = 0
    for number, line in enumerate(source.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        first = first if pieces else number
        code, comment = _cut_comment(line.rstrip(), awaited)
        if comment[1:2].strip() and code[-1:].strip():
            warn(number, f"{comment[:40]} is a comment; to keep a # in a word, put it in quotes")
        code = code.rstrip()
        continues = (len(code) - len(code.rstrip("\\"))) % 2
        pieces.append(code[:-1] if continues else code)
        if not continues:
            yield from _instruction(first, pieces)
            pieces, awaited = [], []
    yield from _instruction(first, pieces)


def _instruction(line: int, pieces: list[str]) -> Iterator[Instruction]:
    if found := re.fullmatch(r"(\w+(?=\[)|\S+)\s*(.*)", "".join(pieces).strip(), re.S):
        yield Instruction(line, found[1].upper(), found[2])


def _cut_comment(line: str, awaited: list[str]) -> tuple[str, str]:
    """`awaited` is the closing marks still to come, innermost last. It carries over a break."""
    position = 0
    while found := _MARK.search(line, position):
        mark, position, inner = found[0], found.end(), awaited[-1] if awaited else None
        if inner == "'":  # Nothing is special here, not even a backslash before the closing quote.
            mark, position = mark[0], found.start() + 1
        if mark == inner:
            awaited.pop()
        elif mark == "#" and inner is None:
            return line[: found.start()], line[found.start() :]
        elif _opens(mark, inner):
            awaited.append(_CLOSER[mark])
    return line, ""


def _opens(mark: str, inner: str | None) -> bool:
    match mark:
        case "$(" | "${" | '"':
            return inner != "'"
        case "'":
            return inner != '"'
        case _:
            return mark == "(" and inner == ")"
