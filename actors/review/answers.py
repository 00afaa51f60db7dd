"""Read a reviewing model's reply. Findings may have prose around them, but a pass may not."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Annotated

from attrs import evolve, frozen

from ...state.errors import Malformed
from ...state.reviews import Finding
from ...state.strict import Must, Verbatim, parse_json, structure
from ..errors import ReviewFailed
from ..excerpt import shorten

LONGEST_TEXT = 4000
"""Bytes of each text in an answer."""

# Some chat templates put the opening tag in the prompt.
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)|\A.*?^</think>", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r'(?<!\\)"findings"\s*:', re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*"')
_OBJECTS_TRIED = 100
_FENCE = re.compile("```(json)?", re.IGNORECASE)
_Said = Annotated[Finding, Must("a finding with a message", lambda each: each.message.strip())]


@frozen
class Answer(Verbatim):
    findings: list[_Said]
    summary: str = ""


class Unreadable(ReviewFailed):
    def __init__(self, problem: str, reply: str, *, claims_a_pass: bool = False) -> None:
        began = " ".join(reply[:200].split())
        super().__init__(f"the model's reply is not a review: {problem}; it begins {began!r}")
        self.problem = problem
        self.claims_a_pass = claims_a_pass


def read(reply: str) -> Answer:
    text = _THINKING.sub("", reply)
    try:
        found, around = _find_object(text)
        answer = structure(parse_json(found), Answer)
    except Malformed as error:
        raise Unreadable(error.problems[0], text) from None
    # The list may be only a quotation, with the real verdict beside it.
    other_keys = {key.lower() for key in answer.source} - {"findings", "summary"}
    if not answer.findings and (other_keys or _FENCE.sub("", around).strip()):
        raise Unreadable("it says more than its empty list of findings", text, claims_a_pass=True)
    return Answer([*map(_tidied, answer.findings)], shorten(answer.summary, LONGEST_TEXT))


def read_restated(reply: str, first: Unreadable) -> Answer:
    """This may confirm a pass, but never makes one of a reply that could not be parsed."""
    with suppress(Unreadable):
        if (answer := read(reply)).findings or first.claims_a_pass:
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


def _tidied(finding: Finding) -> Finding:
    message, file, fix = (
        shorten(text.strip(), LONGEST_TEXT) for text in (finding.message, finding.file, finding.fix)
    )
    line = finding.line if 0 < finding.line < 2**31 else 0
    return evolve(finding, message=message, file=file, fix=fix, line=line)
