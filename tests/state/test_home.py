import stat

import pytest

from roost.state.errors import HomeError
from roost.state.home import Home


def test_the_home_and_its_key_are_private_and_the_key_is_kept(tmp_path):
    tmp_path.chmod(0o755)
    home = Home(tmp_path)
    with home.claim():
        home.ensure_key()
        key = home.key({})
        home.ensure_key()
    assert (home.key({}), len(key)) == (key, 43)
    assert [stat.S_IMODE(p.stat().st_mode) for p in (tmp_path, home.key_file)] == [0o700, 0o600]


def test_a_key_file_may_be_saved_by_any_editor_and_the_environment_overrides_it(tmp_path):
    home = Home(tmp_path)
    home.key_file.write_bytes(b"\xef\xbb\xbfmy-key\r\n\r\n")
    assert home.key({"ROOST_API_KEY": ""}) == "my-key"
    assert home.key({"RHO_DAEMON_API_KEY": "rho"}) == "rho"
    assert home.key({"RHO_DAEMON_API_KEY": "rho", "ROOST_API_KEY": "roost"}) == "roost"


@pytest.mark.parametrize("content", ["", " \n", "two words", "clé"])
def test_an_unusable_key_is_refused_and_never_opens_the_daemon(tmp_path, content):
    (tmp_path / "key").write_text(content)
    with pytest.raises(HomeError, match="key must hold one word"):
        Home(tmp_path).key({})


def test_a_shared_folder_is_not_taken_over(tmp_path):
    tmp_path.chmod(0o1777)
    with pytest.raises(HomeError, match="not yours alone"), Home(tmp_path).claim():
        pass
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


def test_a_home_that_is_a_file_is_named(tmp_path):
    (path := tmp_path / "file").touch()
    with pytest.raises(HomeError, match=f"cannot use {path}"), Home(path).claim():
        pass
