"""Markdown as a list of steps that a page follows to make its elements. No HTML is ever written.

A step is a piece of text, `[tag, attribute]` to open an element, or null to close one. The
attribute is a link's address, a list's first number, a cell's alignment or a code's language.
"""

from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

Step = str | tuple[str, str] | None

_parser = MarkdownIt("js-default", {"maxNesting": 50})


class _OutOfProportion(Exception):
    """A table pads its short rows, and each use of a link's definition repeats its address."""


class _Tokens(list[Token]):
    def __init__(self, most: int) -> None:
        self._most = most

    def append(self, token: Token) -> None:
        if len(self) >= self._most:
            raise _OutOfProportion
        super().append(token)


def parse(text: str) -> dict[str, object] | None:
    """The steps of each block at the top, and the line where each starts. None if they are huge."""
    state = StateCore(text, _parser, {})
    state.tokens = _Tokens(len(text) + 100)
    try:
        _parser.core.process(state)
    except _OutOfProportion:
        return None

    blocks: list[list[Step]] = []
    lines = []
    for token in state.tokens:
        if token.level == 0 and token.nesting >= 0:
            blocks.append([])
            lines.append(token.map[0] if token.map else 0)
        blocks[-1] += _steps([token])
    size = sum(len(step[1]) for block in blocks for step in block if isinstance(step, tuple))
    return {"blocks": blocks, "lines": lines} if size <= 20 * len(text) else None


def _steps(tokens: Sequence[Token]) -> Iterator[Step]:
    for token in tokens:
        match token.type:
            case _ if token.hidden:  # The paragraphs of a tight list.
                pass
            case "inline":
                yield from _steps(token.children or [])
            case "fence" | "code_block":
                yield from [("pre", token.info.strip()), token.content.removesuffix("\n"), None]
            case "code_inline":
                yield from [("code", ""), token.content, None]
            case "image":  # Loading one would tell its server what the model chose to say.
                yield from [("a", str(token.attrs["src"])), f"[image: {token.content}]", None]
            case "softbreak" | "hardbreak" | "hr":
                yield from [(token.tag, ""), None]
            case _ if token.nesting:
                attribute = str(next(iter(token.attrs.values()), ""))
                yield (token.tag, attribute) if token.nesting > 0 else None
            case _:
                yield token.content
