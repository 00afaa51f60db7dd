"""What has been spent today, kept in memory so that a check reads no disk."""

from datetime import date, datetime, time

from ...state import spend
from ...state.store import Store


class Ledger:
    """A day ends at this machine's midnight."""

    def __init__(self, day: date, cost_usd: float, unpriced: int) -> None:
        self._day = day
        self._totals = cost_usd, unpriced

    @classmethod
    async def load(cls, store: Store) -> "Ledger":
        midnight = datetime.combine(today := date.today(), time.min)
        return cls(today, *await store.read(spend.since, midnight.timestamp()))

    def today(self) -> tuple[float, int]:
        """The sum of the known costs, and the number of requests whose cost is unknown."""
        return self._totals if self._day == date.today() else (0.0, 0)

    def add(self, cost_usd: float | None) -> None:
        spent, unpriced = self.today()
        self._day = date.today()
        self._totals = spent + (cost_usd or 0), unpriced + (cost_usd is None)
