"""Make one change to copies of a home, killed a step later each time. Usage: FOLDER CHANGE

FOLDER/home is the original. The copies are FOLDER/0, FOLDER/1 and so on, and the last is whole.
"""

import itertools
import os
import shutil
import signal
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from roost.state.artifacts import builtins, transfer
from roost.state.artifacts.catalog import Catalog
from roost.state.artifacts.staged import Expected
from roost.state.home import Home
from roost.state.staging import Staging
from roost.state.store import Store, open_store
from tests.support.archives import HOST, digest_of

STEPS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "commit"}


@asynccontextmanager
async def open_catalog(path):
    home = Home(path)
    with open_store(home.database) as store:
        await (staging := Staging(home, store)).recover()
        yield await Catalog.load(staging, HOST)


async def reconcile(catalog, **files):
    wanted = {
        key: builtins.Builtin(path, Expected(digest_of(path), path.stat().st_size))
        for key, path in files.items()
    }
    await builtins.reconcile(catalog, "family", "-".join(files), wanted)


CHANGES = {
    "import": lambda catalog, folder: transfer.import_file(catalog, folder / "new.ots"),
    "delete": lambda catalog, folder: catalog.delete(next(iter(catalog)).id),
    "export": lambda catalog, folder: transfer.export(
        catalog, next(iter(catalog)), catalog.staging.home.path / "out"
    ),
    "reconcile": lambda catalog, folder: reconcile(
        catalog, changed=folder / "new.ots", added=folder / "newer.ots"
    ),
}


async def change_until(step, folder, change):
    steps = itertools.count()
    commit = Store._commit

    def audited_commit(*arguments):
        sys.audit("commit")
        results = commit(*arguments)
        sys.audit("commit")
        return results

    def die_at_step(event, _):
        if event in STEPS and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    async with open_catalog(folder / str(step)) as catalog:
        Store._commit = audited_commit
        sys.addaudithook(die_at_step)
        await change(catalog, folder)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for step in itertools.count():
        shutil.copytree(folder / "home", folder / str(step))
        if not (child := os.fork()):
            trio.run(change_until, step, folder, CHANGES[sys.argv[2]])
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
