import errno
import os

import pytest

from roost.actors.builtin.rewrite import rewrite
from roost.actors.errors import ActionFailed


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "f").write_text("old")
    yield path
    assert list(tmp_path.iterdir()) == [path]


def test_a_change_that_someone_makes_during_an_edit_is_not_undone(file):
    def change(_):
        file.write_text("theirs")
        return b"ours"

    with pytest.raises(ActionFailed, match="changed during the edit"):
        rewrite(file, change, create=False)
    assert file.read_text() == "theirs"


def test_a_write_that_fails_leaves_the_file_whole(file, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        rewrite(file, lambda _: b"new", create=False)
    assert file.read_text() == "old"
