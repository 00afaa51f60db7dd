import pytest

from roost.state.times import timestamp
from roost.web.rho.formats import duration, parse_autonomy


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.0004, "0s"),
        (0.007, "7ms"),
        (0.9996, "1s"),
        (1.2, "1.2s"),
        (59.999, "59.999s"),
        (60, "1m0s"),
        (61.5, "1m1.5s"),
        (90_000, "25h0m0s"),
    ],
)
def test_durations_are_written_as_go_writes_them(seconds, text):
    assert duration(seconds) == text


def test_timestamps_are_rfc_3339():
    assert timestamp(86_400.5) == "1970-01-02T00:00:00.500Z"


@pytest.mark.parametrize(
    ("spelling", "level"),
    [(" YOLO ", "yolo"), ("dont-ask", "yolo"), ("acceptEdits", "semi"), ("0", "supervised")],
)
def test_autonomy_has_rhos_spellings(spelling, level):
    assert parse_autonomy(spelling) == level
