"""Read a reviewing model's reply. Findings may have prose around them, but a pass may not."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from attrs import frozen

from ...state.errors import Malformed
from ...state.reviews import Finding, Severity
from ...state.strict import Must, Tolerant, parse_json, structure
from ..errors import ReviewFailed
from ..excerpt import shorten

LONGEST_TEXT = 4000
"""Bytes of each text in an answer."""

_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_KEY = re.compile(r'(?<!\\)"findings"\s*:', re.IGNORECASE)
_EMPTY = re.compile(rf"{_KEY.pattern}\s*\[\s*\]", re.IGNORECASE)
_SEVERITY = re.compile(r'(?<!\\)"severity"\s*:', re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*"')
_OBJECTS_TRIED = 10
_FENCE = re.compile("```(json)?", re.IGNORECASE)
_LINE = re.compile(r"\A[1-9][0-9]{0,8}\b")


@frozen
class _Said(Tolerant):
    severity: Severity
    message: Annotated[str, Must("more than white space", str.strip)]
    file: str = ""
    line: Any = None
    """Models also write "12" and "12-15"."""
    fix: str = ""


@frozen
class _Reply(Tolerant):
    findings: list[_Said]
    summary: str = ""


@frozen
class Answer:
    findings: list[Finding]
    summary: str


class Unreadable(ReviewFailed):
    def __init__(self, problem: str, reply: str) -> None:
        began = " ".join(reply[:200].split())
        super().__init__(f"the model's reply is not a review: {problem}; it begins {began!r}")
        self.problem = problem
        claims_a_pass = 0 < len(_EMPTY.findall(reply)) == len(_KEY.findall(reply))
        self.least_findings = len(_SEVERITY.findall(reply)) or int(not claims_a_pass)
        """Restating may confirm a pass, but not make one, and it may drop nothing."""


def read(reply: str) -> Answer:
    text = _THINKING.sub("", reply)
    try:
        found, around = _find_object(text)
        said = structure(data := parse_json(found), _Reply)
    except Malformed as error:
        raise Unreadable(error.problems[0], text) from None
    # The list may be only a quotation, with the real verdict beside it.
    other_keys = {key.lower() for key in data} - {"findings", "summary"}
    if not said.findings and (other_keys or _FENCE.sub("", around).strip()):
        raise Unreadable("it says more than its empty list of findings", text)
    return Answer([*map(_finding, said.findings)], shorten(said.summary, LONGEST_TEXT))


def read_restated(reply: str, first: Unreadable) -> Answer:
    with suppress(Unreadable):
        if len((answer := read(reply)).findings) >= first.least_findings:
            return answer
    raise first


def _find_object(text: str) -> tuple[str, str]:
    """The outermost one that has the findings, and the text around it."""
    if len(keys := [*_KEY.finditer(text)]) != 1:
        raise Malformed(f'it has {len(keys) or "no"} lists of "findings"')
    for opening in islice(_OBJECT.finditer(text, 0, keys[0].end()), _OBJECTS_TRIED):
        with suppress(ValueError, RecursionError):
            start = opening.start()
            if (end := json.JSONDecoder().raw_decode(text, start)[1]) > keys[0].end():
                return text[start:end], text[:start] + text[end:]
    raise Malformed("its findings are not in a whole JSON object")


def _finding(said: _Said) -> Finding:
    message, file, fix = (
        shorten(text.strip(), LONGEST_TEXT) for text in (said.message, said.file, said.fix)
    )
    line = _LINE.match(str(said.line))
    return Finding(said.severity, message, file, int(line[0]) if line else 0, fix)
