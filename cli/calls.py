"""How a model's call reads in a terminal."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from .terminal import unambiguous

_MAIN_ARGUMENTS = "command", "pattern", "path"
_DIFF_HEADER_LINES = 3
_DIFF_STYLES = {"+": "green", "-": "red"}


def gist(arguments: dict[str, Any]) -> str:
    """One line, of any length."""
    main = next((arguments[name] for name in _MAIN_ARGUMENTS if name in arguments), None)
    text = main if isinstance(main, str) else json.dumps(arguments, ensure_ascii=False)
    return "" if text == "{}" else unambiguous(" ".join(text.split()))


def in_full(tool: str, arguments: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Lines and their styles. Nothing is left out, since a person is to allow just this."""
    rest, diff = dict(arguments), []
    match tool, arguments:
        case "Edit", {"old_string": str(old), "new_string": str(new)}:
            del rest["old_string"], rest["new_string"]
            before, after = old.split("\n"), new.split("\n")
            whole = difflib.unified_diff(before, after, lineterm="", n=len(before) + len(after))
            diff = [*whole][_DIFF_HEADER_LINES:]
        case "Write", {"content": str(content)}:
            del rest["content"]
            diff = [f"+{line}" for line in content.removesuffix("\n").split("\n")]
    for line in diff:
        yield unambiguous(line), _DIFF_STYLES.get(line[0], "")
    for name, value in rest.items():  # Last, where a long diff cannot push them out of sight.
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        first, *others = text.split("\n")
        label = unambiguous(f"{name}: ").replace("\n", " ")
        yield label + unambiguous(first), "bold"
        yield from ((" " * len(label) + unambiguous(line), "bold") for line in others)
