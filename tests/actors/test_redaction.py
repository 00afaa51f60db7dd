from hypothesis import given
from hypothesis import strategies as st

from roost.actors.redaction import OutputDecoder, Redactor

SECRET = "sk-sk-0123456789"


@given(st.lists(st.sampled_from([SECRET, "sk-", "é", " ", "none"])), st.integers(1, 20))
def test_output_reads_the_same_wherever_it_is_cut(pieces, read_size):
    data = "".join(pieces).encode()
    decoder = OutputDecoder(Redactor([SECRET, "none", ""]))
    reads = [decoder.decode(data[at : at + read_size]) for at in range(0, len(data), read_size)]
    text = "".join(reads) + decoder.decode(b"", final=True)
    assert text == "".join(pieces).replace(SECRET, "[redacted]")


def test_only_what_could_become_a_secret_is_held_back():
    decoder = OutputDecoder(Redactor([SECRET]))
    assert [decoder.decode(data) for data in (b"a sk-", b"x\n")] == ["a ", "sk-x\n"]
