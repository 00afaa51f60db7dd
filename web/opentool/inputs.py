"""What more than one route is sent."""

import os
from pathlib import Path
from typing import Annotated

from attrs import frozen

from ...state.artifacts.manifest import Label
from ...state.strict import Foreign, Must

PathText = Annotated[str, Must("a path", lambda text: text.strip() and "\0" not in text)]


@frozen
class AliasQuery(Foreign):
    alias: Label


def to_path(text: str) -> Path:
    """A relative one starts from the folder that the daemon was started in."""
    return Path(os.path.expanduser(text)).absolute()
