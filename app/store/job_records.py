"""The records of background jobs, through which any worker can report on or cancel another's job."""

import secrets
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Update, func, select

from app.errors import NotFoundError, OutageError
from app.store.sql.database import Database
from app.store.sql.tables import jobs, timestamp
from app.store.versions import Version
from engine.errors import CancelledError

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
INTERRUPTED = "The service stopped before the job finished. Send it again."
OPEN = ("queued", "running")
_KEPT = 1_000


class Job(BaseModel):
    id: str
    state: State
    progress: float = Field(ge=0, le=1)
    name: str | None = Field(description="The model's name. One that is made for it is known at the end.")
    model: str | None = Field(description="The id of the model, once the job has succeeded.")
    error: str | None = Field(description="Why the job failed.")
    created: str | None = Field(description="When it joined the queue, in ISO 8601.")
    started: str | None = Field(description="When its turn came.")
    ended: str | None


class JobRecords:
    """A job that has ended never changes again."""

    def __init__(self, database: Database, worker: str) -> None:
        self._database, self._worker = database, worker
        self._in_doubt: set[str] = set()  # perhaps recorded, but never started

    def create(self, name: str | None) -> Job:
        job_id, is_written = secrets.token_hex(12), False
        try:
            with self._database.write() as db:
                number = (db.scalar(select(func.max(jobs.c.number))) or 0) + 1
                row = {"id": job_id, "worker": self._worker, "name": name, "number": number}
                db.execute(jobs.insert().values(**row, state="queued", progress=0, created=timestamp()))
                db.execute(jobs.delete().where(jobs.c.state.not_in(OPEN), jobs.c.number <= number - _KEPT))
                is_written = True
                return _get(db, job_id)
        except OutageError:
            if is_written:
                self._in_doubt.add(job_id)
            raise

    def get(self, job_id: str) -> Job:
        with self._database.read() as db:
            return _get(db, job_id)

    def newest(self, limit: int) -> list[Job]:
        with self._database.read() as db:
            rows = db.execute(jobs.select().order_by(jobs.c.number.desc()).limit(limit))
            return [Job.model_validate(row, from_attributes=True) for row in rows]

    def advance(self, job_id: str, progress: float) -> None:
        started = func.coalesce(jobs.c.started, timestamp())
        with self._database.write() as db:
            db.execute(_update_open(id=job_id).values(state="running", progress=progress, started=started))

    def end(self, job_id: str, state: State, error: str | None = None) -> None:
        with self._database.write() as db:
            db.execute(_update_open(id=job_id).values(state=state, error=error, ended=timestamp()))

    def fail_abandoned(self, is_alive: Callable[[str], bool]) -> None:
        with self._database.read() as db:
            rows = db.execute(select(jobs.c.id, jobs.c.worker).where(jobs.c.state.in_(OPEN))).all()
        dead = {worker for worker in {row.worker for row in rows} if not is_alive(worker)}
        for job_id in self._in_doubt | {row.id for row in rows if row.worker in dead}:
            self.end(job_id, "failed", INTERRUPTED)
            self._in_doubt.discard(job_id)


def succeed(db: Connection, job_id: str, version: Version) -> None:
    outcome = {"state": "succeeded", "progress": 1, "model": version.id, "name": version.name}
    times = {"started": func.coalesce(jobs.c.started, jobs.c.created), "ended": version.created}
    if not db.execute(_update_open(id=job_id).values(**outcome, **times)).rowcount:
        raise CancelledError("The job was cancelled.")


def fail_open(db: Connection) -> None:
    db.execute(_update_open().values(state="failed", error=INTERRUPTED, ended=timestamp()))


def _update_open(**chosen: str) -> Update:
    return jobs.update().where(jobs.c.state.in_(OPEN)).filter_by(**chosen)


def _get(db: Connection, job_id: str) -> Job:
    row = db.execute(jobs.select().filter_by(id=job_id)).first()
    if row is None:
        raise NotFoundError(f"There is no job {job_id!r:.80}. The last {_KEPT:,} are kept.")
    return Job.model_validate(row, from_attributes=True)
