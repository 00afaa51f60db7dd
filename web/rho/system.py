"""Health, readiness and the status snapshot."""

import time
from importlib.metadata import version

from quart import Blueprint

from ...actors.errors import ActorError
from ...actors.session import Sessions
from ...supervisor import NotRunning
from ..access import allow, anyone, key_holder
from .formats import Json, dollars, duration, timestamp, without_empty


def system_routes(sessions: Sessions) -> Blueprint:
    routes = Blueprint("system", __name__, url_prefix="/v1")
    roost_version = version("roost")
    started_at, started_ticks = timestamp(time.time()), time.monotonic()

    def uptime() -> str:
        return duration(round(time.monotonic() - started_ticks))

    @routes.get("/health")
    @allow(anyone)
    async def health() -> Json:
        return {
            "status": "ok",
            "version": roost_version,
            "uptime": uptime(),
            "active_sessions": len(sessions.active()),
            "started_at": started_at,
        }

    @routes.get("/ready")
    @allow(anyone)
    async def ready() -> tuple[Json, int]:
        try:
            sessions.check_ready()
        except (ActorError, NotRunning) as error:
            return {"ready": False, "reason": str(error), "uptime": uptime()}, 503
        return {"ready": True, "uptime": uptime()}, 200

    @routes.get("/status")
    @allow(key_holder)
    async def status() -> Json:
        engine = sessions.engine
        spent, unpriced = engine.ledger.today()
        return {
            "schema_version": "1",
            "rho_version": roost_version,
            "workspace": str(engine.runtime.workspace),
            "generated_at": timestamp(time.time()),
            "permission": {"secret_values_redacted": True},
            "budgets": {
                "cost_today_usd": dollars(spent),
                "unpriced_requests_today": unpriced,
                "max_daily_cost_usd": engine.config.max_daily_cost_usd,
            },
            "session_recovery_state": "available",
            "sessions": without_empty(state="available", active=len(sessions.active())),
            **{part: {"state": "not_loaded"} for part in ("mcp", "skills", "hooks", "swift")},
        }

    return routes
