import re

from hypothesis import given
from hypothesis import strategies as st

from roost.actors.gateway.menu import FOR_CLIENTS, FOR_MODELS, Menu, Shelf
from roost.actors.tool import Offer

NAMES = st.text("a_.é -1", max_size=3) | st.just("long" * 40)


def menu(naming, *tools):
    shelves = [
        Shelf(f"id{number}", alias, Offer([{"name": name} for name in names]))
        for number, (alias, names) in enumerate(tools)
    ]
    return {name: (i.tool_id, i.name) for name, i in Menu(shelves, naming).functions.items()}


@given(st.lists(st.tuples(NAMES, st.sets(NAMES)), max_size=4))
def test_every_function_has_one_name_that_every_provider_takes(tools):
    named = menu(FOR_MODELS, *tools)
    assert len(set(named.values())) == sum(len(names) for _, names in tools)
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", n, re.A) and "__" in n for n in named)


def test_a_name_that_needs_no_change_is_never_taken_by_one_that_does():
    assert menu(FOR_MODELS, ("t", ["a.b"])) == {"t__a_b": ("id0", "a.b")}
    assert menu(FOR_MODELS, ("t", ["a.b", "a_b"]))["t__a_b"] == ("id0", "a_b")
    assert [*menu(FOR_CLIENTS, ("t", ["a.b", "a_b"]))] == ["t__a.b", "t__a_b"]
