"""Ids and titles for new sessions, in the forms that Rho's clients know."""

import re
import secrets

_LONGEST_NAME = 72


def new_session_id() -> str:
    return f"daemon-{secrets.token_hex(16)}"


def session_name(first_prompt: str) -> str:
    first_line = first_prompt.strip().partition("\n")[0]
    sentence = re.split(r"(?<=[.!?])\s", first_line, maxsplit=1)[0].strip()
    if len(sentence) > _LONGEST_NAME:
        return sentence[: _LONGEST_NAME - 3] + "..."
    return sentence or "Untitled Session"
