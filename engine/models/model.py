"""What every trained model can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, for_kernels
from engine.data import Dataset, Encoder, Schema
from engine.data.encoder import Warn
from engine.errors import DataError, OptionError
from engine.kernels.assembly import codes_are_sound
from engine.limits import DEFAULT_LIMITS, Limits, check_limit
from engine.models.metrics import score
from engine.monitoring.reference import Reference
from engine.options import PredictOptions
from engine.results import Answer, Evaluation, Summary
from engine.trees.sample import Sample

_PLAIN = PredictOptions()
# Well above what one answer was seen to hold: many at once leave gaps in the heap, which a cap counts too.
_BYTES_PER_PREDICTION = _BYTES_PER_NUMBER = 120


class Model(ABC):
    def __init__(self, schema: Schema, summary: Summary) -> None:
        self.schema, self.summary = schema, summary
        self.classes = schema.target.classes
        self.encoder = Encoder(schema)
        self._n_categories = schema.n_categories
        self._has_categories = bool(self._n_categories.any())
        self._shape_of_one_row = 1, len(schema.inputs)
        self.positive: int | None = None  # the index of that class, where there are two
        self.sample: Sample | None = None
        self.reference: Reference | None = None  # for drift

    def predict(self, features: Any, threads: int | None = None, warn: Warn | None = None) -> NDArray[Any]:
        """Labels or numbers, for a 2-D numpy array or a polars DataFrame. `warn` is told what looks wrong."""
        # One row takes as long in Python's calls and arrays as in the trees, so one kernel does it all.
        is_row = type(features) is np.ndarray and features.shape == self._shape_of_one_row
        if is_row and features.dtype.kind in "biuf" and (find_outcome := self._predict_row):
            if self.classes:
                return self._labels_alone[int(find_outcome(for_kernels(features)))].copy()
            number = np.empty(1)
            number[0] = find_outcome(for_kernels(features))
            return number
        outcomes, _ = self._average(self.encoder.matrix_of(features, threads, warn), threads)
        return outcomes if self.classes is None else self.labels[outcomes]

    def predict_proba(self, features: Any, threads: int | None = None, warn: Warn | None = None) -> Floats:
        """Rows x `classes`."""
        if self.classes is None:
            raise OptionError("A regression has no probabilities.")
        return self._average(self.encoder.matrix_of(features, threads, warn), threads)[1]

    def answer(
        self,
        matrix: Floats,
        options: PredictOptions = _PLAIN,
        *,
        limits: Limits = DEFAULT_LIMITS,
        threads: int | None = None,
    ) -> Answer:
        """All that `options` ask about encoded rows."""
        self._check_rows(matrix)
        self._check_options(options)
        width = len(self.classes or options.quantiles or ()) + options.explain * matrix.shape[1]
        check_limit(limits, "max_answer_cells", len(matrix) * width, "numbers in the answer")
        return self._answer(matrix, options, limits, threads)

    def average(self, matrix: Floats, threads: int | None) -> tuple[NDArray[Any], Floats]:
        """Each encoded row's number or class index, and for classes their shares."""
        self._check_rows(matrix)
        return self._average(matrix, threads)

    def evaluate(self, data: Dataset, limits: Limits = DEFAULT_LIMITS) -> Evaluation:
        n_shares = len(data.matrix) * len(self.classes or ())
        check_limit(limits, "max_answer_cells", n_shares, "probabilities")
        outcomes, shares = self.average(np.asarray(data.matrix, np.float64), None)
        metrics = score(self.schema.target, data.targets, outcomes, shares, self.positive)
        return Evaluation(**dict(metrics), warnings=data.warnings)

    @cached_property
    def labels(self) -> NDArray[Any]:
        """`classes` as an array, of objects where numpy would change a label."""
        plain, classes = np.array(self.classes), self.classes or []
        is_same = all(type(a) is type(b) and a == b for a, b in zip(plain.tolist(), classes, strict=True))
        return plain if is_same else np.array(classes, object)

    @cached_property
    def nbytes(self) -> int:
        """Roughly the memory that the model holds."""
        texts = self.summary.model_dump_json() + self.schema.model_dump_json()
        return (
            self._array_bytes() + 5 * len(texts) + (2 * self.reference.counts.nbytes if self.reference else 0)
        )

    def answer_bytes(self, n_rows: int, options: PredictOptions) -> int:
        """Roughly the most memory that an answer takes beside its matrix. Its text is written in pieces."""
        n_numbers = len(self.classes or options.quantiles or [0])
        n_explaining = options.explain * (2 * n_numbers + len(self.schema.features))
        return n_rows * (_BYTES_PER_PREDICTION + _BYTES_PER_NUMBER * (n_numbers + n_explaining))

    @cached_property
    def _labels_alone(self) -> list[NDArray[Any]]:
        return list(self.labels[:, None])

    @cached_property
    def _predict_row(self) -> Callable[[Floats], float] | None:
        """From one row of a caller's numbers to its outcome, if the model has a kernel for that."""
        return None

    def _check_options(self, options: PredictOptions) -> None:
        if options.voting != "average" and (
            self.classes is None or options.explain or options.cutoff is not None
        ):
            subject = (
                "A regression" if self.classes is None else "'explain'" if options.explain else "'cutoff'"
            )
            raise OptionError(f"{subject} takes only the voting rule 'average', not {options.voting!r}.")
        if options.quantiles and self.classes is not None:
            raise OptionError("'quantiles' are for regression, and this model predicts classes.")
        if options.explain_class is not None and self.classes is None:
            raise OptionError("'explain_class' is for classes, and this model predicts numbers.")
        if options.cutoff is not None and self.positive is None:
            raise OptionError(f"'cutoff' is for two classes, and this model has {len(self.classes or ())}.")

    def _check_rows(self, matrix: Floats) -> None:
        """Kernels check no bounds, so a caller's own matrix must be one that the encoder could have made."""
        if np.shape(matrix)[1:] != self._n_categories.shape:
            raise DataError(
                f"Encoded rows have {len(self._n_categories)} features, not the shape {np.shape(matrix)}."
            )
        if self._has_categories and not codes_are_sound(for_kernels(matrix), self._n_categories):
            raise DataError("Encoded rows hold a code for each category, and one of these is out of range.")

    @abstractmethod
    def _average(self, matrix: Floats, threads: int | None) -> tuple[NDArray[Any], Floats]: ...

    @abstractmethod
    def effort(self, n_rows: int, options: PredictOptions) -> float:
        """Roughly the microseconds that `answer` takes."""

    @abstractmethod
    def _answer(
        self, matrix: Floats, options: PredictOptions, limits: Limits, threads: int | None
    ) -> Answer: ...

    @abstractmethod
    def _array_bytes(self) -> int: ...
