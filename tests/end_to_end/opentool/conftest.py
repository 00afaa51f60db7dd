from contextlib import closing

import pytest

from tests.support.daemon import Daemon

HOST_TOKEN = "h" * 32


@pytest.fixture(scope="module")
def roost(tmp_path_factory):
    """Shared by the tests of a module. It has a host token, and secrets that no child may see."""
    folder = tmp_path_factory.mktemp("roost")
    (folder / "host-token").write_text(f"\ufeff{HOST_TOKEN}\r\n")
    with closing(Daemon(folder)) as daemon:
        daemon.env |= {
            "OPENTOOL_HOST_TOKEN_FILE": str(folder / "host-token"),
            "ROOST_API_KEY": "the-daemons-own-key",
        }
        provider = {"base_url": "http://provider.invalid", "api_key_env": "LOCAL_KEY"}
        settings = {"stop_grace": 0.5, "env": {"FOR_ALL": "1"}}
        yield daemon.start({"providers": {"local": provider}, "created_tools": settings})


@pytest.fixture
def api(roost):
    yield roost.opentool
    for id in roost.opentool.tools():
        roost.opentool.delete(id)
