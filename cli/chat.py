"""`roost chat`."""

from collections.abc import Iterable

from .client import connect
from .errors import CommandError
from .terminal import printable, tell


def chat(prompt: str, session_id: str | None, model: str | None, autonomy: str | None) -> None:
    """Only the reply goes to standard output. Hanging up, as Ctrl-C does, cancels it."""
    with (
        connect() as client,
        client.agents.chat(prompt, session_id=session_id, model=model, autonomy=autonomy) as reply,
    ):
        try:
            _print_text(reply)
        finally:
            if reply.session_id != session_id:
                tell(f"To continue: roost chat --session {reply.session_id} PROMPT")
    if reply.stop_reason != "completed":
        raise CommandError(f"the reply ended early: {reply.stop_reason}")


def _print_text(pieces: Iterable[str]) -> None:
    text = "\n"
    try:
        for text in pieces:
            print(printable(text), end="", flush=True)
    finally:
        if not text.endswith("\n"):
            print(flush=True)
