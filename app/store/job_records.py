"""The records of background jobs, through which any worker can report on or cancel another's job."""

import secrets
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from app.errors import NotFoundError
from app.store.database import Database, timestamp

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
INTERRUPTED = "The service stopped before the job finished. Send it again."
OPEN = "state IN ('queued', 'running')"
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

    def create(self, name: str | None) -> Job:
        job_id = secrets.token_hex(12)
        with self._database.write() as db:
            db.execute(
                "INSERT INTO jobs (id, worker, state, progress, name, created) VALUES (?, ?, ?, 0, ?, ?)",
                [job_id, self._worker, "queued", name, timestamp()],
            )
            db.execute(f"DELETE FROM jobs WHERE NOT {OPEN} AND rowid <= last_insert_rowid() - ?", [_KEPT])
        return self.get(job_id)

    def get(self, job_id: str) -> Job:
        with self._database.read() as db:
            row = db.execute("SELECT * FROM jobs WHERE id = ?", [job_id]).fetchone()
        if row is None:
            raise NotFoundError(f"There is no job {job_id!r:.80}. The last {_KEPT:,} are kept.")
        return Job(**row)

    def newest(self, limit: int) -> list[Job]:
        with self._database.read() as db:
            return [
                Job(**row) for row in db.execute("SELECT * FROM jobs ORDER BY rowid DESC LIMIT ?", [limit])
            ]

    def advance(self, job_id: str, progress: float) -> None:
        with self._database.write() as db:
            db.execute(
                "UPDATE jobs SET state = 'running', progress = ?, started = coalesce(started, ?) "
                f"WHERE id = ? AND {OPEN}",
                [progress, timestamp(), job_id],
            )

    def end(self, job_id: str, state: State, error: str | None = None) -> None:
        with self._database.write() as db:
            db.execute(
                f"UPDATE jobs SET state = ?, error = ?, ended = ? WHERE id = ? AND {OPEN}",
                [state, error, timestamp(), job_id],
            )

    def fail_abandoned(self, is_alive: Callable[[str], bool]) -> None:
        with self._database.read() as db:
            jobs = db.execute(f"SELECT id, worker FROM jobs WHERE {OPEN}").fetchall()
        for job_id, worker in jobs:
            if not is_alive(worker):
                self.end(job_id, "failed", INTERRUPTED)
