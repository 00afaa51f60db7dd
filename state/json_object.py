"""By itself, so that a quick command can name it without loading a library."""

from typing import Any

Json = dict[str, Any]
