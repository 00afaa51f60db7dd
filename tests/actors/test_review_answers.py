import json

import pytest

from roost.actors.errors import ReviewFailed
from roost.actors.review.wording import read_answer
from tests.support.reviews import BUG

ONE = json.dumps({"findings": [BUG]})
NONE = '{"findings": []}'


@pytest.mark.parametrize(
    "reply",
    [
        ONE,
        json.dumps({"Summary": 'It prints {"findings": []}', "FINDINGS": [BUG]}, indent=2),
        f"I looked at:\n```c\nint f()\n{{\n}}\n```\n\n```json\r\n{ONE}\r\n```\nAnything else?",
        f"```json {ONE}```",
        f'The configuration is\n{{"debug": true}}\nand so:\n{ONE}',
        f"Here it is: {ONE}",
        f"<think>Perhaps\n{NONE}\nNo.</think>\n{ONE}",
    ],
)
def test_an_answer_is_found_as_models_write_it(reply):
    [finding] = read_answer(reply).findings
    assert (finding.severity, finding.line, finding.message) == ("high", 2, BUG["message"])


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "{}",
        "[]",
        "No findings.",
        '{"summary": "Fine"}',
        '{"findings": null}',
        '{"findings": "none"}',
        '{"findings": [{}]}',
        '{"findings": [{"severity": "high", "message": " "}]}',
        '{"findings": [{"severity": "dreadful", "message": "x"}]}',
        ONE[:-2],
        f"{NONE}\nOn second thoughts:\n{ONE}",
        f"{ONE[:-1]}, {NONE[1:]}",
        f"This is badly broken: it always prints {NONE} for any input.",
        f"It is badly broken. The test expects\n```json\n{NONE}\n```\nbut gets an error.",
        f'{{"issues": [{json.dumps(BUG)}], "example":\n{NONE}\n}}',
        f"<think>So far:\n{NONE}",
        '{"findings": ' + "[" * 100_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_anything_else_is_a_failure(reply):
    with pytest.raises(ReviewFailed, match="not a review"):
        read_answer(reply)
