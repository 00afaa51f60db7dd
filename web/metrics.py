"""What is counted of requests. Rho's names have no labels, and cover its port alone."""

import math
import time

from attrs import define
from prometheus_client import Histogram
from quart import Response, g, request

from ..actors.metrics import REGISTRY, SECONDS, counter

_REQUESTS = counter("http_requests", "Requests to the Rho port")
_DENIED = counter("auth_denied", "Requests to the Rho port that were not admitted")
_LIMITED = counter("http_rate_limited", "Requests to the Rho port that were answered 429")
_DURATIONS = Histogram(
    "http_request_duration_ms",
    "Until the headers of a reply on the Rho port",
    registry=REGISTRY,
    buckets=[1000 * each for each in SECONDS],
)
_RESPONSES = counter("roost_http_responses", "Replies on both ports", "api", "operation", "status")


@define
class Extremes:
    """In milliseconds. Rho's JSON has them, and a histogram does not."""

    shortest: float = math.inf
    longest: float = 0


EXTREMES = Extremes()


async def start_timing() -> None:
    g.began = time.monotonic()


async def count_response(api: str, response: Response) -> Response:
    status, operation = response.status_code, (request.endpoint or "unknown").rpartition(".")[2]
    _RESPONSES.labels(api, operation, status).inc()
    if api == "rho":
        _REQUESTS.inc()
        _DENIED.inc(status in (401, 403))
        _LIMITED.inc(status == 429)
        _DURATIONS.observe(took := 1000 * (time.monotonic() - g.began))
        EXTREMES.shortest, EXTREMES.longest = (
            min(EXTREMES.shortest, took),
            max(EXTREMES.longest, took),
        )
    return response
