"""`roost chat` and `roost attach`."""

import os
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..client import ApiError, Client, ConnectionFailed
from ..client.agents import ChatOptions
from ..client.events import Events
from ..client.models import Json
from .approvals import ask_inline, has_a_person
from .client import connect
from .errors import CommandError
from .names import find_session, short
from .narrator import Narrator
from .output import print_json
from .terminal import tell

LONGEST_INPUT = 1024 * 1024
"""Bytes. The daemon takes no longer request."""
_FAREWELLS = "exit", "quit", "/exit", "/quit"


class _Conversation:
    def __init__(self, client: Client, options: ChatOptions, *, as_json: bool) -> None:
        self.options = options
        self._client = client
        self._as_json = as_json

    def say(self, prompt: str) -> None:
        """Hanging up cancels it, whether by Ctrl-C or by this process's death."""
        narrator, events = Narrator(as_json=self._as_json), None
        try:
            with self._client.agents.converse(prompt, **self.options) as events:
                self.options["session_id"] = events.session_id
                for _ in _narrate(self._client, events, narrator):
                    pass
        except KeyboardInterrupt:
            if events and narrator.has_begun and not narrator.ending:
                self._wait_for_end(events, narrator)
            raise
        finally:
            narrator.end_line()
        if narrator.has_skipped:
            raise CommandError(
                "the reply was read too slowly; `roost sessions export` has it whole"
            )
        _check_ending(narrator)

    def interact(self) -> None:
        with suppress(ImportError):
            import readline

            readline.parse_and_bind("set enable-bracketed-paste on")  # Or a line is a prompt.
        tell("Ctrl-C cancels a reply, and Ctrl-D leaves.")
        while True:
            try:
                prompt = input("\n> ").strip()
                if prompt.lower() in _FAREWELLS:
                    return None
                if prompt:
                    self.say(prompt)
            except EOFError:
                return print()
            except KeyboardInterrupt:
                print()
            except (ApiError, CommandError) as error:
                tell(f"roost: {error}")

    def _wait_for_end(self, events: Events, narrator: Narrator) -> None:
        """So that its commands are gone by the time that the shell is back."""
        with self._client.agents.follow(events.session_id, events.last_id) as rest:
            for event in rest:
                narrator.tell(event)
                if narrator.ending:
                    return narrator.note("Cancelled.")
        return None


def chat(
    prompt: str | None, options: ChatOptions, *, approvals: bool | None, detach: bool, as_json: bool
) -> None:
    is_interactive = prompt is None and os.isatty(0) and not (detach or as_json)
    options["approvals"] = has_a_person() and not detach if approvals is None else approvals
    with connect() as client:
        if (given := options["session_id"]) is not None:
            given = options["session_id"] = find_session(client, given)
        if detach:
            session_id = client.agents.detach(_whole_prompt(prompt), **options)
            return print_json({"session_id": session_id}) if as_json else print(session_id)
        conversation = _Conversation(client, options, as_json=as_json)
        try:
            return (
                conversation.interact()
                if is_interactive
                else conversation.say(_whole_prompt(prompt))
            )
        finally:
            if (session_id := options["session_id"] or "") and session_id != given:
                tell(f"To continue: roost chat --session {short(session_id)}")


def attach(wanted: str, *, follow: bool, as_json: bool) -> None:
    narrator = Narrator(as_json=as_json, with_prompts=True)
    with connect() as client, client.agents.follow(find_session(client, wanted)) as events:
        try:
            for event in _narrate(client, events, narrator):
                if event["type"] == "deleted":
                    raise CommandError("the session has been deleted")
                if not follow and (event["type"] == "idle" or event.get("working") is False):
                    return _check_ending(narrator) if narrator.ending else None
                if event["type"] == "end" and (problem := _problem(event)):
                    narrator.note(problem, "red")
        except KeyboardInterrupt:
            narrator.note(f"Detached. `roost cancel {short(events.session_id)}` would stop it.")
            raise
        finally:
            narrator.end_line()
        raise ConnectionFailed("the daemon has stopped")


def choose_workspace(given: Path | None) -> str | None:
    """A terminal opens in the home, which is too much to hand over by accident."""
    if given is None and Path.cwd() in (Path.home().resolve(), Path("/")):
        tell("This folder is too wide for a workspace, unless you name it with --workspace.")
        return None
    return str((given or Path()).absolute())


def _narrate(client: Client, events: Events, narrator: Narrator) -> Iterator[Json]:
    for event in events:
        narrator.tell(event)
        for each in event.get("events", [event]):
            if each["type"] == "approval":
                narrator.end_line()
                ask_inline(client, each["id"])
        yield event


def _problem(ending: Json) -> str | None:
    if ending["stop_reason"] == "completed":
        return None
    return ": ".join(
        filter(None, ["the reply ended early", ending["stop_reason"], ending.get("detail")])
    )


def _check_ending(narrator: Narrator) -> None:
    if narrator.ending is None:
        raise ConnectionFailed("the daemon closed the stream before the reply was complete")
    if problem := _problem(narrator.ending):
        raise CommandError(problem)


def _whole_prompt(argument: str | None) -> str:
    """What is piped in follows the argument."""
    parts = [argument or ""]
    with suppress(OSError):
        mode = os.fstat(0).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or (argument is None and not os.isatty(0)):
            parts.append(_read_input())
    if not (prompt := "\n\n".join(part for part in parts if part.strip())):
        raise CommandError("give a prompt, as an argument or on standard input", 2)
    return prompt


def _read_input() -> str:
    if not select.select([0], [], [], 3)[0]:
        tell("Waiting for standard input. If none is coming, add </dev/null.")
    if len(data := sys.stdin.buffer.read(LONGEST_INPUT + 1)) > LONGEST_INPUT:
        raise CommandError(f"standard input is over the limit of {LONGEST_INPUT:,} bytes", 2)
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").strip("\n")
    except UnicodeDecodeError:
        raise CommandError("standard input is not UTF-8 text", 2) from None
