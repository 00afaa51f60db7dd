import pytest

from roost.state.added_tools import AddedTools, overlaid
from roost.state.errors import ConfigError

NEW = {"protocol": "mcp", "command": ["new"], "env": {"A": "1"}}
TEXT = """# About a
[tools.a]
protocol = "mcp"
command = [
    "x",
]
[tools.a.env]
B = "2"

# [tools.off]
# About b
[tools."b"]  # Why
protocol = "mcp"
command = ["y"]
"""


@pytest.fixture
def added(tmp_path):
    (tmp_path / "tools.toml").write_text(TEXT)
    return AddedTools(tmp_path / "tools.toml", {})


@pytest.mark.parametrize("table", [NEW, None])
@pytest.mark.parametrize("name", ["a", "c"])
def test_a_change_touches_no_other_table_and_no_comment(added, name, table):
    before = added.tables()
    added.save(name, table)
    tables, edited = added.tables(), added.path.read_text()
    assert (tables.get(name), tables["b"]) == (table, before["b"])
    assert [x for x in edited.split("\n") if "#" in x] == [x for x in TEXT.split("\n") if "#" in x]


def test_adding_and_removing_for_ever_leaves_the_file_as_it_was(added):
    added.save("c", NEW)
    added.save("c", None)
    assert added.path.read_text() == TEXT


def test_a_form_that_cannot_be_edited_is_refused_and_left_whole(added):
    added.path.write_text('tools.a.protocol = "mcp"\ntools.a.command = ["x"]\n')
    added.save("n", NEW)
    with pytest.raises(ConfigError, match=r"give each tool a \[tools.NAME\] heading"):
        added.save("a", None)
    assert [*added.tables()] == ["a", "n"]


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ({"env": {"A": "1"}}, {"Env": {"B": "2"}}, {"env": {"A": "1", "B": "2"}}),
        ({"protocol": "process", "cwd": "c"}, {"command": ["y"]}, None),
        ({"url": "a", "headers": {"K": "1"}}, {"url": "a"}, None),
        ({"url": "a", "headers": {"K": "1"}}, {"url": "b"}, {"url": "b"}),
        ({"command": ["x"], "env": {"A": "1"}}, {"url": "b"}, {"url": "b"}),
    ],
)
def test_a_replacement_keeps_all_but_a_credential_for_another_url(old, new, result):
    assert overlaid(old, new) == {"protocol": "mcp"} | (result or old | new)
