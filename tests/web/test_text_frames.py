import json
from contextlib import suppress

from hypothesis import example, given, settings
from hypothesis import strategies as st

from roost.web.rho.text_frames import TextFramer


def read_as_rho_clients_do(wire):
    """With their habits: a space is required, opening LFs are lost, JSON objects are unwrapped."""
    text = ""
    for frame in wire.split("\n\n")[:-1]:
        data = ""
        for line in frame.split("\n"):
            assert line.startswith("data: ")
            assert len(line.encode()) < 100_000
            data += ("\n" if data else "") + line.removeprefix("data: ").removesuffix("\r")
        with suppress(ValueError):
            assert not isinstance(json.loads(data), dict)
        text += data
    return text


def frame_all(chunks):
    framer = TextFramer()
    return "".join(map(framer.feed, chunks)) + framer.feed("", final=True)


PIECES = ["\n", "\r", " ", "a", "é", "{", "}", '{"content":"x"}', "data: ", "\u2028"]


@settings(deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join)))
@example(["a", "\n", "\n", "b\r", "\nc"])
@example(['{"content":"x"}}', " "])
@example(["x" * 16_000 + "\n\n" + "é" * 60_000])
def test_the_text_arrives_whole_however_it_is_cut(chunks):
    text = "".join(chunks)
    expected = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\n")
    assert read_as_rho_clients_do(frame_all(chunks)) == expected
    assert read_as_rho_clients_do(frame_all(list(text))) == expected


def test_only_one_character_and_its_newlines_are_held_back():
    framer = TextFramer()
    assert framer.feed("one\ntwo\n") == "data: one\ndata: tw\n\n"
    assert framer.feed("", final=True) == "data: o\ndata: \n\n"
