"""Prometheus series for each model. Their number is bounded, whatever is trained and sent."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic import BaseModel

MOST_VERSIONS, MOST_COLUMNS = 50, 5
_LABELS = ["model", "version"]
_GAUGES = {
    "n_drifted": ("weald_model_drifted_columns", "Columns that have drifted in recent traffic."),
    "prediction_distance": ("weald_model_prediction_distance", "Of recent answers from those in training."),
    "expected_accuracy": ("weald_model_expected_accuracy", "Of recent answers, by their probabilities."),
}


class ModelStatus(BaseModel):
    """All but `n_rows` is of recent traffic."""

    n_rows: int
    n_drifted: int | None = None
    prediction_distance: float | None = None
    expected_accuracy: float | None = None
    distances: dict[str, float] = {}  # of the most important columns that have drifted


def model_metrics(statuses: list[tuple[str, int, ModelStatus]]) -> Iterator[Metric]:
    rows = CounterMetricFamily("weald_model_rows", "Rows that a version has answered.", labels=_LABELS)
    gauges = {field: GaugeMetricFamily(*about, labels=_LABELS) for field, about in _GAUGES.items()}
    distances = GaugeMetricFamily(
        "weald_model_drift_distance", "Of a column that has drifted.", labels=[*_LABELS, "column"]
    )
    for name, number, status in statuses:
        labels = [name, str(number)]
        rows.add_metric(labels, status.n_rows)
        for field, gauge in gauges.items():
            if (value := getattr(status, field)) is not None:
                gauge.add_metric(labels, value)
        for column, distance in status.distances.items():
            distances.add_metric([*labels, column], distance)
    yield from (rows, *gauges.values(), distances)
