"""Counts what each version is asked, and adds the counts to the catalogue every few seconds."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter

import numpy as np

import engine
from app.errors import StorageError
from app.store.registry import Stored
from app.store.traffic import HOUR, Floats, TrafficRecords
from app.store.versions import Version
from app.telemetry.models import MOST_COLUMNS, MOST_VERSIONS, ModelStatus
from engine.results import Answer, Drift

_RECENT_SECONDS = HOUR  # and back to the start of that hour
_WAITING_BYTES = 2**15


@dataclass(slots=True)
class _Pending:
    version: Version
    reference: engine.Reference | None
    counts: Floats  # without a reference, the number of rows alone


_Waiting = tuple[str, Version, engine.Reference, bytes, bytes]  # its id first, the rows and answers last
_ID = itemgetter(0)


class Traffic:
    def __init__(self, records: TrafficRecords) -> None:
        self._records = records
        self._pending: dict[str, _Pending] = {}  # by the version's id
        # Small requests wait here, since counting them together costs much less than one by one.
        # Appending needs no lock, and a race in the size only puts the counting off a little.
        self._waiting: list[_Waiting] = []
        self._waiting_bytes = 0
        self._lock, self._flushing = threading.Lock(), threading.Lock()

    def count(self, stored: Stored, rows: engine.Encoded, answer: Answer, is_average: bool) -> None:
        """Other voting rules give shares of votes, which say nothing of the accuracy to expect."""
        reference, matrix = stored.model.reference, rows.matrix
        if reference is None:
            return self._add(_Pending(stored.version, None, np.array([len(matrix)], float)))
        answers = answer.numbers if answer.probabilities is None else answer.probabilities
        if 0 < len(matrix) < engine.LARGE_BATCH and is_average and answers is not None and not rows.unseen:
            version = stored.version
            self._waiting.append((version.id, version, reference, matrix.tobytes(), answers.tobytes()))
            self._waiting_bytes += matrix.nbytes + answers.nbytes
            return self._count_waiting() if self._waiting_bytes > _WAITING_BYTES else None
        counts = reference.new_counts()
        reference.count(counts, matrix, answers if is_average else None)
        reference.add_unseen(counts, rows.unseen or {})
        if len(matrix) >= engine.LARGE_BATCH:
            answer.warnings = engine.warn_of_drift(reference, counts) + answer.warnings
        return self._add(_Pending(stored.version, reference, counts))

    def report(self, stored: Stored, since: datetime | None) -> tuple[Drift, datetime | None]:
        """Also when the first period that it covers starts. Other workers may be a few seconds behind."""
        reference = engine.reference_of(stored.model)
        with suppress(StorageError):  # on a full disk, what has been stored is still worth reading
            self.flush()
        now = time.time()
        earliest = None if since is None else min(since.timestamp(), now + HOUR)
        counts, start = self._records.total(stored.version, earliest, now)
        report = engine.report_drift(reference, reference.new_counts() if counts is None else counts)
        return report, datetime.fromtimestamp(start, UTC) if start else None

    def flush(self) -> None:
        with self._flushing:
            self._count_waiting()
            with self._lock:
                taken, self._pending = list(self._pending.values()), {}
            if not taken:
                return
            now = time.time()
            try:
                self._records.add([(one.version, one.counts) for one in taken], now)
            except StorageError:
                for one in taken:
                    self._add(one)
                raise
            self._records.publish(
                [(one.version, self._status(one, now).model_dump_json()) for one in taken], now
            )

    def statuses(self) -> list[tuple[str, int, ModelStatus]]:
        """Of the versions that were last asked. One that has gone quiet keeps only its number of rows."""
        found, oldest = [], (time.time() - _RECENT_SECONDS) // HOUR * HOUR
        try:
            rows = self._records.statuses(MOST_VERSIONS)
        except StorageError:  # the other metrics matter most while the database is away
            return []
        for name, number, published, text in rows:
            status = ModelStatus.model_validate_json(text)
            found.append((name, number, status if published >= oldest else ModelStatus(n_rows=status.n_rows)))
        return found

    def _count_waiting(self) -> None:
        with self._lock:
            self._waiting_bytes = 0
            taken = self._waiting[:]
            del self._waiting[: len(taken)]  # others may have appended since
            for version_id, own in groupby(sorted(taken, key=_ID), _ID):
                _, (version, *_), (reference, *_), rows, answers = zip(*own, strict=True)
                if version_id not in self._pending:
                    self._pending[version_id] = _Pending(version, reference, reference.new_counts())
                shares = np.frombuffer(bytearray().join(answers)).reshape(-1, len(reference.classes or [0]))
                matrix = np.frombuffer(bytearray().join(rows)).reshape(len(shares), -1)
                reference.count(self._pending[version_id].counts, matrix, shares)

    def _add(self, more: _Pending) -> None:
        with self._lock:
            if (known := self._pending.setdefault(more.version.id, more)) is not more:
                np.add(known.counts, more.counts, out=known.counts)

    def _status(self, one: _Pending, now: float) -> ModelStatus:
        ever = self._records.total(one.version, None, now).counts
        status = ModelStatus(n_rows=0 if ever is None else int(ever[0]))
        recent = self._records.total(one.version, now - _RECENT_SECONDS, now).counts
        if one.reference is not None and recent is not None:
            report = engine.report_drift(one.reference, recent, MOST_COLUMNS)
            status.n_drifted, status.expected_accuracy = len(report.drifted), report.expected_accuracy
            status.distances = {column.name: column.distance for column in report.columns if column.reasons}
            status.prediction_distance = report.predictions.distance
        return status
