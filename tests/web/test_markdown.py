import pytest

from roost.web.dashboard.markdown import parse


def test_each_block_comes_with_its_line_and_html_stays_text():
    assert parse("# <b>\r\n\r\n3. `x`\n") == {
        "blocks": [
            [("h1", ""), "<b>", None],
            [("ol", "3"), ("li", ""), ("code", ""), "x", None, None, None],
        ],
        "lines": [0, 2],
    }


@pytest.mark.parametrize(
    "text",
    [
        f"[a]: http://x.test/{'u' * 5000}\n\n{'[a] ' * 1000}",
        f"{'|a' * 250}|\n{'|-' * 250}|\n" + "a\n" * 250,
    ],
    ids=["a long address used often", "short rows in a wide table"],
)
def test_what_would_grow_out_of_proportion_is_left_as_plain_text(text):
    assert parse(text) is None
