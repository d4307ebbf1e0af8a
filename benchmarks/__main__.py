"""Weald's speed beside its fastest peers, on real tables and its default settings."""

from collections.abc import Mapping
from pathlib import Path

from benchmarks import datasets, explanations, forests
from benchmarks.measuring import command_line, figure, geometric_mean, markdown
from benchmarks.serving import throughput, training


def _row(name: str, ratios: Mapping[str, float], *, is_cost: bool = False) -> list[object]:
    worst = (max if is_cost else min)(ratios, key=ratios.__getitem__)
    untouched = [ratio for table, ratio in ratios.items() if table in datasets.UNTOUCHED]
    return [
        name,
        f"{figure(geometric_mean(ratios.values()))}x",
        f"{figure(geometric_mean(untouched))}x" if untouched else "",
        f"{figure(ratios[worst])}x, {worst}",
        len(ratios),
    ]


def summary(results: forests.Results, data_dir: Path) -> str:
    rows = [
        _row("Training", forests.advantages(results, "fit")),
        _row("Batch prediction", forests.advantages(results, "batch")),
        _row("One row in process", forests.advantages(results, "one_row")),
        _row("HTTP, one row", throughput.one_row(data_dir)),
        _row("HTTP, 1,000 rows", throughput.thousand_rows(data_dir)),
        _row("A smaller file", forests.advantages(results, "size")),
        _row("Less memory in training", forests.advantages(results, "peak")),
    ]
    costs = [
        _row("From wide CSV", training.from_csv(data_dir), is_cost=True),
        _row("From wide JSON", training.from_json(data_dir), is_cost=True),
    ]
    header = ["Geometric mean", "On untouched tables", "Worst table", "Tables"]
    one_row, many_rows = map(figure, explanations.explain_diamonds(data_dir))
    return "\n\n".join(
        [
            markdown(["Weald's lead over the best peer", *header], rows),
            markdown(["/train, over the engine's time and a bare parse", *header], costs),
            f"Explaining a row of diamonds takes {one_row} ms alone, and {many_rows} ms among 10,000.",
        ]
    )


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", default=list(datasets.REAL))
    arguments = parser.parse_args()
    found = forests.measure(arguments.sets, arguments.data_dir)
    print(forests.table(found), forests.leads(found), sep="\n\n", end="\n\n", flush=True)
    print(summary(found, arguments.data_dir))
