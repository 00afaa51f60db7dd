from datetime import date, timedelta

from roost.actors.generation import Ledger


def test_a_new_day_starts_from_nothing():
    ledger = Ledger(date.today() - timedelta(days=1), 20.0, 3)
    assert ledger.today() == (0, 0)
    ledger.add(1.5)
    ledger.add(None)
    assert ledger.today() == (1.5, 1)
