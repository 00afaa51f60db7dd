import shutil
from functools import partial

import pytest

from tests.support.programs import require


@pytest.fixture(params=["local/test", "claude/test"], ids=["openai", "anthropic"])
def api(request):
    """The scripted model's name under each API."""
    return request.param


@pytest.fixture
def bubblewrap():
    require(shutil.which("bwrap"), "bubblewrap")


@pytest.fixture
def folder(tmp_path):
    """A workspace of the test's own, with room outside it."""
    (path := tmp_path / "project").mkdir()
    return path


@pytest.fixture
def use(roost, folder):
    return partial(roost.use, workspace=str(folder), autonomy="semi")
