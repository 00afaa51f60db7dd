"""An outside process that ends a run's trees if their owner dies without doing so."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import trio

from ..errors import ChildFailed
from .tree import Spawner, describe_exit

logger = logging.getLogger(__name__)

# Only the owner holds the other end of the pipe, so `read` returns when it dies, however it dies.
# A waiting shell takes a tenth of the memory of a waiting Python.
_WAIT_THEN_RUN = 'read _; exec "$@"'


async def guard(
    spawner: Spawner, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    sweep = [sys.executable, "-P", "-m", f"{__package__}.orphans", str(spawner.run)]
    async with spawner.open_tree(
        ["/bin/sh", "-c", _WAIT_THEN_RUN, "roost-guardian", *sweep],
        cwd=Path("/"),
        env={"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        on_output=lambda output: logger.warning("guardian: %r", output),
        grace=0,
    ) as guardian:
        task_status.started()
        raise ChildFailed(describe_exit(await guardian.wait()))
