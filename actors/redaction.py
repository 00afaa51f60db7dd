"""Keep the daemon's own secrets out of transcripts, logs and errors."""

from collections.abc import Iterable

# Anything shorter is a placeholder such as "none", and replacing it would mangle ordinary text.
_SHORTEST_SECRET = 8


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        long_enough = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text
