"""Usage over the last days."""

import time

from attrs import frozen
from quart import Blueprint

from ...state import stats
from ...state.store import Store
from ..access import allow, key_holder
from ..inputs import Forgiving
from .formats import dollars
from .operation import operation

DEFAULT_DAYS = 30
_MOST_DAYS = 36_500


@frozen
class StatsQuery(Forgiving):
    days: int = DEFAULT_DAYS
    """How far back to count."""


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


def stats_routes(store: Store) -> Blueprint:
    routes = Blueprint("stats", __name__, url_prefix="/v1")

    @routes.get("/stats")
    @allow(key_holder)
    @operation()
    async def get_stats(query: StatsQuery) -> Stats:
        """Sessions, tokens and cost, in all and by model."""
        days = min(query.days, _MOST_DAYS) if query.days > 0 else DEFAULT_DAYS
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

    return routes


def _model_stat(use: stats.Use) -> ModelStat:
    counts = use.sessions, use.calls, use.unpriced_calls, use.tokens_in, use.tokens_out
    return ModelStat(use.model, *counts, dollars(use.cost_usd))
