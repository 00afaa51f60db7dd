import sys

import pytest
import trio

from roost.state.artifacts import transfer
from tests.support.archives import digest_of, write_archive
from tests.support.programs import CHECKOUT

from . import killed


async def recovered_state(home):
    async with killed.open_catalog(home) as catalog:
        files = {digest_of(file) for file in (home / "artifacts").iterdir()}
        assert files == {server.digest for server in catalog}
        assert list((home / "staging").iterdir()) == []
        servers = [(server.source, server.digest, catalog.state(server)) for server in catalog]
    return servers, [file.read_bytes() for file in home.glob("out/*")]


@pytest.mark.parametrize("change", killed.CHANGES)
async def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(tmp_path, change):
    names = "imported", "old", "dropped", "new", "newer"
    files = {name: write_archive(tmp_path / f"{name}.ots", name=name) for name in names}
    (home := tmp_path / "home").mkdir()
    async with killed.open_catalog(home) as catalog:
        await transfer.import_file(catalog, files["imported"])
        await killed.reconcile(catalog, changed=files["old"], dropped=files["dropped"])
    await trio.run_process([sys.executable, "-m", killed.__name__, tmp_path, change], cwd=CHECKOUT)

    copies = sorted(tmp_path.glob("[0-9]*"), key=lambda path: int(path.name))
    old, *states, new = [await recovered_state(each) for each in [home, *copies]]
    commit = states.index(new)
    assert commit > 0
    assert states == [old] * commit + [new] * (len(states) - commit)


async def test_a_file_that_the_database_never_knew_is_left_alone(tmp_path):
    strangers = [tmp_path / folder / "mine" for folder in ("artifacts", "tools", "staging")]
    for file in strangers:
        file.parent.mkdir()
        file.touch()
    async with killed.open_catalog(tmp_path):
        assert all(file.exists() for file in strangers)
