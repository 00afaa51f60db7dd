"""Builds and pulls, for someone other than whoever started them."""

from quart import Blueprint

from ...actors.errors import UnknownJob
from ...actors.jobs import Jobs, JobStatus
from ..access import allow, key_holder
from .operation import operation


def job_routes(jobs: Jobs) -> Blueprint:
    routes = Blueprint("jobs", __name__, url_prefix="/v1/jobs")

    @routes.get("")
    @allow(key_holder)
    @operation()
    async def list_jobs() -> list[JobStatus]:
        """The builds and pulls that are running, and the latest that have ended."""
        return jobs.statuses()

    @routes.post("/<id>/cancel")
    @allow(key_holder)
    @operation(UnknownJob)
    async def cancel_job(id: str) -> JobStatus:
        """End a build or a pull, and answer once its processes are gone."""
        return await jobs.cancel(id)

    return routes
