import pytest

from roost.cli.errors import CommandError
from roost.cli.names import choose

TOOLS = [["tool-abcd12345678", "one"], ["tool-abcd99999999", "abcd1"], ["notes", "notes"]]


@pytest.mark.parametrize(
    ("typed", "found"),
    [("one", 0), ("abcd12", 0), ("tool-ABCD9", 1), ("notes", 2)],
)
def test_an_id_its_start_or_a_name_will_do(typed, found):
    assert choose("tool", typed, TOOLS, list) == TOOLS[found]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("abcd", "more than one"),
        ("abcd1", "more than one"),
        ("abc", "no tool"),
        ("note", "no tool"),
    ],
)
def test_nothing_is_guessed(typed, cause):
    with pytest.raises(CommandError, match=cause):
        choose("tool", typed, TOOLS, list)
