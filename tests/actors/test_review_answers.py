import json

import pytest

from roost.actors.review.answers import Unreadable, read, read_restated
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
        json.dumps({"findings": [BUG | {"line": "2-5"}]}),
    ],
)
def test_an_answer_is_found_as_models_write_it(reply):
    [finding] = read(reply).findings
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
        f"Critical: it now always returns\n```json\n{NONE}\n```",
        f"I could not read the diff.\n{NONE}",
        f'{NONE[:-1]}, "issues": [{json.dumps(BUG)}]}}',
        f'{{"issues": [{json.dumps(BUG)}], "x": {NONE}',
        f"{ONE}\nFor the input\n</think>\n{NONE}",
        f"<think>So far:\n{NONE}",
        '{"findings": ' + "[" * 100_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_anything_else_is_a_failure(reply):
    with pytest.raises(Unreadable, match="not a review"):
        read(reply)


@pytest.mark.parametrize("reply", [NONE, f"<think>Hm</think>```JSON\n{NONE}\n```\n"])
def test_an_empty_list_alone_is_a_pass(reply):
    assert read(reply).findings == []


def test_restating_recovers_findings_or_confirms_a_pass_but_makes_none():
    def fault_of(reply):
        with pytest.raises(Unreadable) as fault:
            read(reply)
        return fault.value

    prose, wordy = fault_of("It divides by zero"), fault_of(f"All is well.\n{NONE}")
    assert read_restated(ONE, prose) == read_restated(ONE, wordy) == read(ONE)
    assert read_restated(NONE, wordy).findings == []
    assert read_restated(NONE, fault_of(f"Perhaps {NONE}\n</think>\n{NONE}")).findings == []
    for restated, first in (
        (NONE, prose),
        (f"As I said: {NONE}", wordy),
        (NONE, fault_of(json.dumps({"findings": [], "issues": [BUG]}))),
        (ONE, fault_of(json.dumps({"findings": [BUG, BUG | {"severity": "minor"}]}))),
    ):
        with pytest.raises(Unreadable):
            read_restated(restated, first)
