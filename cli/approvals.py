"""Answering the calls that wait for a person: in the middle of a chat, or by `roost approve`."""

import os
import select
import sys
import termios
import tty
from contextlib import suppress
from typing import BinaryIO

from attrs import asdict
from rich.console import Console
from rich.text import Text

from ..client import ApiError, Client
from ..client.agents import Approval
from .calls import in_full
from .client import connect
from .errors import CommandError
from .names import choose, short
from .output import print_json
from .terminal import tell, unambiguous

_CHECK_INTERVAL = 0.5
_PASTE_INTERVAL = 0.05
_PAUSE_IN_TYPING = 3
_ANSWERS = {"y": "yes", "yes": "yes", "a": "always", "always": "always", "n": "no", "no": "no"}


def has_a_person() -> bool:
    """Whether a question would be seen, and could be answered. Standard input may be a pipe."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    return False


def ask_inline(client: Client, id: str) -> None:
    """Return once it has been answered, here or elsewhere."""
    if (approval := _waiting(client, id)) is None:
        return None
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    _show(console, approval)
    if not has_a_person():
        return tell(f"Waiting for `roost approve {short(id)}` or `roost deny {short(id)}`.")

    with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
        termios.tcflush(terminal, termios.TCIFLUSH)  # What was typed before it is no answer.
        typed: str | None = ""
        try:
            while typed == "":
                console.print(
                    Text("y: yes, a: always in this session, n or a reason: no > "), end=""
                )
                typed = _read_answer(client, id, terminal)
            if typed is None:
                tell("\nIt has been answered elsewhere, or has expired.")
                return _drop_rest_of_line(terminal)
        finally:
            termios.tcflush(terminal, termios.TCIFLUSH)  # Nor is half an answer a later prompt.
    word = _ANSWERS.get(typed.lower())
    try:
        client.agents.answer(
            id,
            allow=word in ("yes", "always"),
            for_session=word == "always",
            reason="" if word else typed[:4000],
        )
    except ApiError as error:
        tell(str(error))
    return None


def list_approvals(*, as_json: bool) -> None:
    with connect() as client:
        waiting = client.agents.approvals()
    if as_json:
        return print_json([asdict(each) for each in waiting])
    console = Console(highlight=False, soft_wrap=True)
    for each in waiting:
        console.print(Text(f"{short(each.id)} in session {short(each.session_id)}", "bold"))
        _show(console, each)
        console.print()
    return tell(
        "Answer with `roost approve ID` or `roost deny ID`." if waiting else "None is waiting."
    )


def answer(
    wanted: str, *, allow: bool, always: bool, reason: str = "", as_json: bool = False
) -> None:
    with connect() as client:
        if not (waiting := client.agents.approvals()):
            raise CommandError("no call is waiting; it may have expired, or been answered")
        found = choose("approval", wanted, waiting, lambda each: [each.id])
        client.agents.answer(found.id, allow=allow, for_session=always, reason=reason)
    if as_json:
        return print_json(asdict(found))
    return print(
        f"{'Allowed' if allow else 'Denied'}: {unambiguous(' '.join(found.action.split()))}"
    )


def _show(console: Console, approval: Approval) -> None:
    for line, style in in_full(approval.tool, approval.arguments):
        console.print(Text(f"  | {line}", style))
    because = f" ({approval.reason})" if approval.reason else ""
    question = f"{approval.tool} needs permission to {approval.action}{because}."
    console.print(Text(unambiguous(" ".join(question.split())), "yellow"))


def _waiting(client: Client, id: str) -> Approval | None:
    return next((each for each in client.agents.approvals() if each.id == id), None)


def _read_answer(client: Client, id: str, terminal: BinaryIO) -> str | None:
    """None if it stops waiting first. Lines that were pasted together are one answer."""
    while not select.select([terminal], [], [], _CHECK_INTERVAL)[0]:
        if _waiting(client, id) is None:
            return None
    lines = [terminal.readline()]
    while lines[-1] and select.select([terminal], [], [], _PASTE_INTERVAL)[0]:
        lines.append(terminal.readline())
    if not lines[0]:
        raise KeyboardInterrupt  # Ctrl-D is a way to leave, and no answer.
    return b"".join(lines).decode(errors="replace").strip()


def _drop_rest_of_line(terminal: BinaryIO) -> None:
    """Whoever was in the middle of an answer may go on typing it."""
    modes, patience = termios.tcgetattr(terminal), 0
    tty.setcbreak(terminal.fileno(), termios.TCSANOW)
    try:
        while select.select([terminal], [], [], patience)[0] and terminal.read(1) not in b"\r\n":
            patience = _PAUSE_IN_TYPING
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, modes)
