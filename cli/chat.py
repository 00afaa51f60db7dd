"""`roost chat`."""

from collections.abc import Iterable
from pathlib import Path

from ..client.agents import ChatOptions
from .client import connect
from .errors import CommandError
from .terminal import printable, tell


def detach_chat(prompt: str, options: ChatOptions) -> None:
    with connect() as client:
        print(client.agents.detach(prompt, **options))


def chat(prompt: str, options: ChatOptions) -> None:
    """Only the reply goes to standard output. Hanging up, as Ctrl-C does, cancels it."""
    with connect() as client, client.agents.chat(prompt, **options) as reply:
        try:
            _print_text(reply)
        finally:
            if reply.session_id != options["session_id"]:
                tell(f"To continue: roost chat --session {reply.session_id} PROMPT")
    if reply.stop_reason != "completed":
        raise CommandError(f"the reply ended early: {reply.stop_reason}")


def choose_workspace(given: Path | None) -> str | None:
    """A terminal opens in the home, which is too much to hand over by accident."""
    if given is None and Path.cwd() in (Path.home().resolve(), Path("/")):
        tell("This folder is too wide for a workspace, unless you name it with --workspace.")
        return None
    return str((given or Path()).absolute())


def _print_text(pieces: Iterable[str]) -> None:
    text = "\n"
    try:
        for text in pieces:
            print(printable(text), end="", flush=True)
    finally:
        if not text.endswith("\n"):
            print(flush=True)
