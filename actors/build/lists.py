"""The bracket form of RUN, ENTRYPOINT and CMD, as shell text.

OpenTool joins the elements with blanks and lets a shell split them again, and files rely on that.
Docker keeps each element whole. Docker's meaning is used only where OpenTool's never worked.
"""

import json
import re
import shlex
from collections.abc import Container
from contextlib import suppress

from ...state.artifacts.words import NAME, split_source
from ...state.errors import Malformed

_STRING = r'"(?:\\.|[^"\\])*"'
_SPECIAL = re.compile(rf'\$({NAME})|\$\{{({NAME})(?::?[-+][^"\\{{}}]*)?\}}|["\\$`]')


def run_script(text: str) -> str:
    is_shell_test = re.match(r"\[[\s\[]", text) and _strict(text) is None
    if is_shell_test or (elements := _elements(text)) is None:
        return text
    match elements:
        case [program, flag, script, *rest] if re.fullmatch("-[a-z]*c", flag) and _runs(program):
            return " ".join([program, flag, *map(shlex.quote, [script, *rest])])
    return " ".join(elements)


def entrypoint_words(text: str, variables: Container[str]) -> list[str]:
    if not (elements := _elements(text)):
        return split_source(text if elements is None else "")
    # OpenTool dropped all but the first element.
    return [*split_source(elements[0]), *(_one_word(each, variables) for each in elements[1:])]


def command_parts(text: str) -> list[str]:
    if (elements := _elements(text)) is None:
        return split_source(text)
    split_source(" ".join(elements))
    return [element.strip() for element in elements if element.strip()]


def _runs(program: str) -> bool:
    return bool(re.fullmatch(r"(.*/)?([a-z]*sh|python[\d.]*)", program))


def _elements(text: str) -> list[str] | None:
    if not text.startswith("["):
        return None
    if (elements := _strict(text)) is not None:
        return elements
    if not text.endswith("]"):
        raise Malformed("the list must end with ]; to go on in the next line, end this one with \\")
    if re.fullmatch(rf"\[\s*{_STRING}(?:\s*,\s*{_STRING})*\s*{_STRING}.*", text, re.S):
        raise Malformed("the list needs a comma between its elements")
    loose = (each.replace('"', "").strip() for each in text[1:-1].split(","))
    return [element for element in loose if element]


def _strict(text: str) -> list[str] | None:
    with suppress(ValueError, RecursionError):
        elements = json.loads(re.sub(r",\s*\]$", "]", text), parse_int=str, parse_float=str)
        if isinstance(elements, list) and all(isinstance(each, str) for each in elements):
            "".join(elements).encode()  # Half a surrogate pair cannot be stored.
            return elements
    return None


def _one_word(element: str, variables: Container[str]) -> str:
    def escape(found: re.Match[str]) -> str:
        if (found[1] or found[2] or "") in variables:
            return found[0]
        return re.sub(r'["\\$`]', r"\\\g<0>", found[0])

    return element if shlex.quote(element) == element else f'"{_SPECIAL.sub(escape, element)}"'
