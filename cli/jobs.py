"""`roost build` and `roost pull`. Progress goes to standard error, and the new id to output."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from ..client.models import BuildOutput, PullProgress
from .client import connect
from .errors import CommandError
from .terminal import printable, tell

_REFERENCE = re.compile(r"([^/:]+)/([^/:]+):(.+)")


def build(path: Path, name: str | None, tag: str | None) -> None:
    folder = path.resolve() if path.is_dir() else path.resolve().parent
    last_output = "\n"

    def show(step: BuildOutput) -> None:
        nonlocal last_output
        text = "\n" * (not last_output.endswith("\n")) + f"$ {step.script}\n" if step.script else ""
        last_output = text + step.output
        # A progress meter's carriage returns are too common to spell out.
        print(printable(re.sub("\r\n?", "\n", last_output)), end="", file=sys.stderr, flush=True)

    with connect() as client:
        try:
            server = client.servers.build(path, name or folder.name, tag, show)
        finally:
            if not last_output.endswith("\n"):
                tell("")
    tell(f"Built {server.name}:{server.version}")
    print(server.id)


def pull(reference: str, registry: str | None) -> None:
    if not (parts := _REFERENCE.fullmatch(reference)):
        raise CommandError("name the tool as NAMESPACE/NAME:VERSION, such as acme/notes:1.2.3", 2)
    with connect() as client, _progress_bar() as show:
        server = client.servers.pull(parts[1], parts[2], parts[3], registry, show)
    tell(f"Pulled {server.namespace}/{server.name}:{server.version}")
    print(server.id)


@contextmanager
def _progress_bar() -> Iterator[Callable[[PullProgress], None]]:
    console = Console(stderr=True)
    columns = TextColumn("{task.description:<11}"), BarColumn(), DownloadColumn()
    with Progress(
        *columns, TransferSpeedColumn(), console=console, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def show(progress: PullProgress) -> None:
            done, total = progress.downloaded_bytes, progress.total_bytes
            bar.update(task, description=progress.stage, completed=done, total=total)

        yield show
