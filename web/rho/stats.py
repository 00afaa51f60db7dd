"""Usage over the last days."""

import time
from datetime import date, datetime, timedelta

from attrs import frozen
from quart import Blueprint

from ...state import stats
from ...state.spend import dollars
from ...state.store import Store
from ..access import allow, key_holder
from ..inputs import Forgiving
from .operation import operation

DEFAULT_DAYS = 30
_MOST_DAYS = 36_500


@frozen
class StatsQuery(Forgiving):
    days: int = DEFAULT_DAYS
    """How far back to count."""

    @property
    def bounded_days(self) -> int:
        return min(self.days, _MOST_DAYS) if self.days > 0 else DEFAULT_DAYS


@frozen
class ModelStat:
    model: str
    requests: int
    """Sessions, as in Rho."""
    calls: int
    """Requests to the model."""
    unpriced_calls: int
    """Those that are missing from the cost, because their price is unknown."""
    tokens_in: int
    tokens_out: int
    cost_usd: float


@frozen
class Stats:
    """Sessions count if they began in the period, and requests if they were made in it."""

    days: int
    total_sessions: int
    total_messages: int
    total_tool_calls: int
    total_cost_usd: float
    unpriced_calls: int
    active_days: int
    models: list[ModelStat]


@frozen
class Spend:
    first_day: str
    last_day: str
    spend: list[stats.DailySpend]


def stats_routes(store: Store) -> Blueprint:
    routes = Blueprint("stats", __name__, url_prefix="/v1")

    @routes.get("/stats")
    @allow(key_holder)
    @operation()
    async def get_stats(query: StatsQuery) -> Stats:
        """Sessions, tokens and cost, in all and by model."""
        days = query.bounded_days
        uses, active_days = await store.read(stats.since, time.time() - days * 86_400)
        return Stats(
            days,
            sum(use.sessions for use in uses),
            sum(use.messages for use in uses),
            sum(use.tool_calls for use in uses),
            dollars(sum(use.cost_usd for use in uses)),
            sum(use.unpriced_calls for use in uses),
            active_days,
            [_model_stat(use) for use in uses if use.model],
        )

    @routes.get("/spend")
    @allow(key_holder)
    @operation()
    async def get_spend(query: StatsQuery) -> Spend:
        """Requests, tokens and cost, by day and model. Today is the last of the days."""
        first = (today := date.today()) - timedelta(query.bounded_days - 1)
        midnight = datetime.combine(first, datetime.min.time()).timestamp()
        return Spend(str(first), str(today), await store.read(stats.spend_by_day, midnight))

    return routes


def _model_stat(use: stats.Use) -> ModelStat:
    counts = use.sessions, use.calls, use.unpriced_calls, use.tokens_in, use.tokens_out
    return ModelStat(use.model, *counts, dollars(use.cost_usd))
