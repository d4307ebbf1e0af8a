"""Following and cancelling the trainings that `Prefer: respond-async` left in the background."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from app.api.dependencies import CurrentRequest
from app.api.schemas import JobList
from app.services.threads import in_thread
from app.store.job_records import Job

router = APIRouter(tags=["Jobs"])
JobId = Annotated[str, Path(alias="id", description="From `POST /train` with `Prefer: respond-async`.")]


@router.get("/jobs")
async def list_jobs(raw: CurrentRequest, limit: Annotated[int, Query(ge=0, le=1_000)] = 100) -> JobList:
    """The latest jobs of all workers."""
    return JobList(jobs=await in_thread(raw.service.jobs.records.newest, limit))


@router.get("/jobs/{id}")
async def get_job(job_id: JobId, raw: CurrentRequest) -> Job:
    """The job's state and progress and, in the end, its model or its error."""
    return await in_thread(raw.service.jobs.records.get, job_id)


@router.delete("/jobs/{id}")
async def cancel_job(job_id: JobId, raw: CurrentRequest) -> Job:
    """Cancel the job. One that has already ended stays as it is, and the answer shows how it ended."""
    await in_thread(raw.service.jobs.records.end, job_id, "cancelled")
    return await in_thread(raw.service.jobs.records.get, job_id)
