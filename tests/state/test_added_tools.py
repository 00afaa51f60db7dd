import pytest

from roost.state.added_tools import AddedTools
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
    return AddedTools(tmp_path / "tools.toml", {})


@pytest.mark.parametrize("table", [NEW, None])
@pytest.mark.parametrize("name", ["a", "c"])
def test_a_change_touches_no_other_table_and_no_comment(added, name, table):
    added.save(TEXT, name, table)
    tables = added.tables(edited := added.read())
    assert (tables.get(name), tables["b"]) == (table, added.tables(TEXT)["b"])
    assert [x for x in edited.split("\n") if "#" in x] == [x for x in TEXT.split("\n") if "#" in x]


def test_adding_and_removing_for_ever_leaves_the_file_as_it_was(added):
    added.save(TEXT, "c", NEW)
    added.save(added.read(), "c", None)
    assert added.read() == TEXT


def test_a_form_that_cannot_be_edited_is_refused_and_left_whole(added):
    added.write('tools.a.protocol = "mcp"\ntools.a.command = ["x"]\n')
    added.save(added.read(), "n", NEW)
    with pytest.raises(ConfigError, match=r"give each tool a \[tools.NAME\] heading"):
        added.save(added.read(), "a", None)
    assert [*added.tables(added.read())] == ["a", "n"]
