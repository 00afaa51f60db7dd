"""Import a heavy module when it is first needed."""

import importlib
import threading
from functools import cache

import trio

# Threads that enter a package's circular imports at different points can see it half made.
_ONE_AT_A_TIME = threading.Lock()


async def preload(module: str, package: str) -> None:
    """After this, an `import` of it does not hold up the event loop."""
    await trio.to_thread.run_sync(_load, module, package, abandon_on_cancel=True)


@cache
def _load(module: str, package: str) -> None:
    with _ONE_AT_A_TIME:
        importlib.import_module(module, package)
