import pytest

from roost.cli.errors import CommandError
from roost.cli.names import choose

TOOLS = [["tool-abcd12345678", "one"], ["tool-abcd99999999", "abcd1"], ["notes", "notes"]]


@pytest.mark.parametrize(
    ("typed", "found"),
    [("one", 0), ("abcd12", 0), ("tool-ABCD9", 1), ("abcd1", 1), ("notes", 2)],
)
def test_an_id_wins_over_a_name_and_a_name_over_the_start_of_an_id(typed, found):
    assert choose("tool", typed, TOOLS, list) == TOOLS[found]


@pytest.mark.parametrize(
    ("typed", "cause"), [("abcd", "more than one"), ("abc", "no tool"), ("note", "no tool")]
)
def test_nothing_is_guessed(typed, cause):
    with pytest.raises(CommandError, match=cause):
        choose("tool", typed, TOOLS, list)
