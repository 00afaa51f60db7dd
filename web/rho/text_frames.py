"""Cut a reply into SSE frames that Rho's Go and TypeScript clients read without loss. No I/O."""

import io
import re

from ..sse import frame

# Far below the line of 1 MiB that breaks the Go client. The next piece never opens with LF.
_PIECE = re.compile(r".{1,16000}\n*", re.DOTALL)
_BLANK = " \t\n"


class TextFramer:
    """The clients drop LFs that open a frame, so a character is held back to go before them."""

    def __init__(self) -> None:
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._held: list[str] = []

    def feed(self, text: str, *, final: bool = False) -> str:
        text = self._newlines.decode(text, final)
        if not self._held:
            text = text.lstrip("\n")
        cut = len(text) if final else len(text.rstrip("\n")) - 1
        if cut < 0:
            self._held += [text] if text else []
            return ""
        ready = "".join(self._held) + text[:cut]
        self._held = [text[cut:]]
        return "".join(frame(part) for piece in _PIECE.findall(ready) for part in _disarm(piece))


def _disarm(piece: str) -> list[str]:
    """The Go client unwraps a frame that is a JSON object, so no frame may be one."""
    if not (piece.lstrip(_BLANK).startswith("{") and piece.rstrip(_BLANK).endswith("}")):
        return [piece]
    closing = piece.index("}", len(piece.rstrip(_BLANK + "}")))
    return [piece[:closing], piece[closing:]]
