"""Text from models, tools and files stays text on its way to a terminal."""

import re
import sys

_CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters. A pipe gets the same, since it may end in a terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def one_line(text: str) -> str:
    return re.sub(r"\r?\n|\t", " ", printable(text))


def unambiguous(text: str) -> str:
    """For what a person is to allow: also spell out what is invisible, or reorders its line."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def tell(message: str) -> None:
    """For the person, where standard output is for a script."""
    print(printable(message), file=sys.stderr)
