"""The services that every actor may use."""

from pathlib import Path

from attrs import frozen

from ..state.store import Store
from ..supervisor.process import Spawner
from .redaction import Redactor


@frozen
class Runtime:
    store: Store
    spawner: Spawner
    redact: Redactor
    workspace: Path
    """The folder that the daemon was started in."""
