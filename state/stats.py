"""What was used in a period, from the sums by the hour that the database's triggers keep."""

import math
from collections import defaultdict
from sqlite3 import Connection
from typing import Any

from attrs import frozen

_SESSIONS = """SELECT model, sum(sessions) AS sessions, sum(messages) AS messages,
    sum(tool_calls) AS tool_calls FROM hourly_sessions
    WHERE hour >= ? AND sessions GROUP BY model"""
_SPEND = """SELECT model, sum(calls) AS calls, sum(unpriced_calls) AS unpriced_calls,
    sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out, sum(cost_usd) AS cost_usd
    FROM hourly_spend WHERE hour >= ? GROUP BY model"""
_DAYS = """SELECT count(DISTINCT date(hour * 3600, 'unixepoch', 'localtime')) FROM hourly_sessions
    WHERE hour >= ? AND sessions"""
_BY_DAY = """SELECT date(hour * 3600, 'unixepoch', 'localtime') AS day, model, sum(calls) AS calls,
    sum(unpriced_calls) AS unpriced_calls, sum(tokens_in) AS tokens_in,
    sum(tokens_out) AS tokens_out, round(sum(cost_usd), 10) AS cost_usd
    FROM hourly_spend WHERE hour >= ? GROUP BY day, model"""


@frozen
class DailySpend:
    day: str
    """A local date."""
    model: str
    calls: int
    unpriced_calls: int
    """Those that are missing from the cost, because their price is unknown."""
    tokens_in: int
    tokens_out: int
    cost_usd: float


@frozen
class Use:
    """Of one model: the sessions that began in the period, and the requests made in it."""

    model: str
    sessions: int = 0
    messages: int = 0
    tool_calls: int = 0
    calls: int = 0
    unpriced_calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float = 0.0


def since(db: Connection, moment: float) -> tuple[list[Use], int]:
    """From the start of that hour. The number is of the days on which a session began."""
    hour = (int(moment // 3600),)
    by_model: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in (*db.execute(_SESSIONS, hour), *db.execute(_SPEND, hour)):
        by_model[row["model"]].update(row)
    [days] = db.execute(_DAYS, hour).fetchone()
    return [Use(**by_model[model]) for model in sorted(by_model)], days


def spend_by_day(db: Connection, moment: float) -> list[DailySpend]:
    """From the first hour that starts at or after that moment."""
    return [DailySpend(**row) for row in db.execute(_BY_DAY, (math.ceil(moment / 3600),))]
