import subprocess
from contextlib import closing

import pytest

pytest.register_assert_rewrite("tests.support")

from roost.state.store import open_store  # noqa: E402
from tests.support.daemon import Daemon, with_model  # noqa: E402
from tests.support.hub import run_hub  # noqa: E402
from tests.support.model import run_scripted_model  # noqa: E402
from tests.support.programs import Census  # noqa: E402


@pytest.fixture(scope="module")
def model():
    with run_scripted_model() as model:
        yield model
        # The daemon retries a refusal with less history, which would hide that it was malformed.
        assert model.refusals() == []


@pytest.fixture
def daemon(tmp_path):
    """Not yet started."""
    with closing(Daemon(tmp_path)) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def roost(tmp_path_factory, model):
    """Running with the scripted model, and shared by the tests of a module."""
    with closing(Daemon(tmp_path_factory.mktemp("roost"))) as daemon:
        yield daemon.start(with_model(model))


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with run_hub(tmp_path_factory.mktemp("hub")) as hub:
        yield hub


@pytest.fixture
def census(tmp_path):
    return Census(tmp_path / "pids")


@pytest.fixture
def stranger():
    """A process that is not Roost's."""
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as process:
        yield process
        process.kill()


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "roost.db") as store:
        yield store
