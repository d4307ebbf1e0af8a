"""The speed goals, and the figures behind them."""

from pathlib import Path

from benchmarks import datasets, forests
from benchmarks.measuring import command_line, figure, geometric_mean, markdown
from benchmarks.serving import throughput


def _row(name: str, goal: str, ratios: dict[str, float]) -> list[object]:
    worst = min(ratios, key=ratios.__getitem__)
    return [
        name,
        goal,
        f"{figure(geometric_mean(ratios.values()))}x",
        f"{figure(ratios[worst])}x, {worst}",
        len(ratios),
    ]


def goals(engine: forests.Results, data_dir: Path) -> str:
    # Where ONNX Runtime cannot hold the forest, the other peers would flatter us on single rows.
    with_onnx = {name: found for name, found in engine.items() if "ONNX Runtime" in found}
    rows = [
        _row("Training", "4x", forests.advantages(engine, "fit")),
        _row("Batch prediction", "5x", forests.advantages(engine, "batch")),
        _row("One row through `engine`", "4x", forests.advantages(with_onnx, "one_row")),
        _row("HTTP, one row of JSON", "2x", throughput.one_row(data_dir)),
        _row("HTTP, 1,000 rows of JSON", "3x", throughput.thousand_rows(data_dir)),
        _row(
            "Model file, smaller than scikit-learn's",
            "8x",
            forests.advantages(engine, "size", [forests.REFERENCE]),
        ),
        _row(
            "Training memory, less than scikit-learn's",
            "2x",
            forests.advantages(engine, "peak", [forests.REFERENCE]),
        ),
    ]
    return markdown(["Against the fastest peer", "Goal", "Geometric mean", "Worst set", "Sets"], rows)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", default=list(datasets.REAL))
    arguments = parser.parse_args()
    engine_results = forests.measure(arguments.sets, arguments.data_dir)
    print(forests.table(engine_results), end="\n\n", flush=True)
    print(goals(engine_results, arguments.data_dir))
