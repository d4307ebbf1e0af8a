import gzip
import json
import shutil
import signal
from functools import partial

import numpy as np
import polars as pl
import pytest

import engine
import weald
from tests.processes import free_port
from weald.cli import main
from weald.inputs import LIMITS


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, model, path):
    """Gives the exit code, and what was printed on each stream. The folder has `m.weald` and `p.csv`."""
    monkeypatch.chdir(tmp_path)
    model.save("m.weald")
    shutil.copy(path, "p.csv")
    return lambda line: (main(line.split()), *capsys.readouterr())


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(engine, "read_blocks", partial(engine.read_blocks, size=2_000))


def test_every_field_is_a_flag(run, path):
    flags = "--n-trees 7 --no-calibrate --max-features 0.5 --ignore year --ignore sex"
    flags += ' --class-weight {"Adelie":2}'
    code, printed, _ = run(f"train p.csv --target species -o new.weald --json {flags}")
    fields = {
        "n_trees": 7,
        "calibrate": False,
        "max_features": 0.5,
        "ignore": ["year", "sex"],
        "class_weight": {"Adelie": 2},
    }
    expected = weald.train(path, target="species", **fields)

    assert (code, json.loads(printed)) == (0, expected.card.model_dump())
    assert weald.load("new.weald").to_bytes() == expected.to_bytes()


def test_a_boosted_forest_goes_through_every_command(run):
    flags = '--algorithm boosted_forest --monotonic {"body_mass_g":1} --positive male'
    lines = [
        f"train p.csv --target sex -o b.weald {flags}",
        "predict b.weald p.csv --explain",
        "evaluate b.weald p.csv",
    ]

    assert [run(line)[0] for line in [*lines, "export b.weald -o b.onnx"]] == [0] * 4
    assert "A boosted forest" in run("report b.weald")[1]


def test_evaluate_exits_with_1_only_for_a_worse_model(run):
    assert "Out of bag" in run("train p.csv --target species -o stump.weald --max-depth 1 --no-calibrate")[1]
    code, printed, _ = run("evaluate stump.weald p.csv --against m.weald --json")

    assert (code, json.loads(printed)["comparison"]["verdict"]) == (1, "worse")
    assert (
        run("evaluate m.weald p.csv --against stump.weald")[0]
        == run("evaluate m.weald p.csv --against m.weald")[0]
        == 0
    )


def in_form(frame, form):
    notes = [f'line {row}\n"two", and more' if row % 3 else "Total" for row in range(len(frame))]
    table = frame.with_columns(id=pl.int_range(pl.len()).cast(str).str.zfill(5), note=pl.Series(notes))
    text = table.write_csv()
    return table, {
        "plain": text.encode(),
        "gzip": gzip.compress(text.encode()),
        "utf-16": text.encode("utf-16"),
        "excel": (
            "\ufeffPenguins\r\n\r\n"
            + table.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
        ).encode(),
    }.get(form)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("form", ["plain", "gzip", "utf-16", "excel", "parquet"])
def test_a_file_in_blocks_gets_the_answers_of_the_whole(
    run, small_blocks, tmp_path, model, frame, form, output
):
    table, content = in_form(frame, form)
    (tmp_path / "in").write_bytes(content) if content else table.write_parquet("in")
    options = engine.ReadOptions(), model.core.schema.names, LIMITS

    assert len(list(engine.read_blocks(tmp_path / "in", *options))) > 4
    assert run(f"predict m.weald in --keep id --keep note -o {output}")[:2] == (
        0,
        f"Saved {output}: 344 rows.\n",
    )
    scored = (
        pl.read_csv(output, schema_overrides={"id": str})
        if output.endswith("csv")
        else pl.read_parquet(output)
    )
    assert scored.equals(model.answer(table, keep=["id", "note"]))


def test_only_the_files_own_last_row_can_be_a_total(run, small_blocks, tmp_path):
    weald.train(np.arange(20.0)[:, None], np.arange(20) / 3, n_trees=2).save("line.weald")
    rows = [f"Shop {row},{row % 20}" for row in range(2_000)]
    (tmp_path / "in").write_text("\n".join(["shop,x0", *rows]))
    first, _ = next(engine.read_blocks(tmp_path / "in", engine.ReadOptions(), ["x0"], LIMITS))
    rows[first.n_rows - 1] = "Total,1".ljust(len(rows[first.n_rows - 1]), "0")
    (tmp_path / "in").write_text("\n".join(["shop,x0", *rows, "Total,19000"]))
    _, printed, warned = run("predict line.weald in --keep shop")

    assert (printed.count("\n"), printed.count("Total")) == (2_001, 1)
    assert "Skipped row 2001, which gives totals" in warned


def test_a_late_fault_has_its_row_in_the_file_and_spares_the_old_output(run, small_blocks, tmp_path, frame):
    frame.with_columns(frame["year"].cast(str).scatter(299, "soon")).write_csv("in")
    (tmp_path / "out.csv").write_text("old")
    code, _, complaint = run("predict m.weald in -o out.csv")

    assert (code, "row 300 holds 'soon'" in complaint) == (2, True)
    assert (tmp_path / "out.csv").read_text() == "old"
    assert not list(tmp_path.glob(".weald*"))


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("train absent.csv --target species -o x", 2, "absent.csv: No such file"),
        ("train p.csv --target specie -o x", 2, "nearest is 'species'"),
        ("train p.csv --target species -o x --n-trees many", 2, "n_trees"),
        ("train p.csv --target species -o absent/x", 2, "absent/x: No such file"),
        ("predict p.csv m.weald", 2, "not a Weald model"),
        ("predict m.weald p.csv -o p.csv", 2, "is an input"),
        ("predict m.weald p.csv -o x.xlsx", 2, "not a .xlsx"),
        ("report m.weald -o .", 2, "Is a directory"),
        ("push m.weald m --url http://127.0.0.1:{port}", 3, "No answer from"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(run, tmp_path, line, code, message):
    found, printed, complaint = run(line.format(port=free_port()))

    assert (found, printed, complaint.count("\n"), message in complaint) == (code, "", 1, True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.weald", "p.csv"]


def test_a_columns_name_cannot_steer_the_terminal(run, frame):
    frame.rename({"bill_length_mm": "bill\x1b[2J"}).write_parquet("in")

    assert "bill\\x1b[2J" in run("train in --target species -o x --n-trees 5")[1]


def test_being_terminated_leaves_no_draft(run, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "write_csv", lambda *_, **__: signal.raise_signal(signal.SIGTERM))

    assert run("predict m.weald p.csv -o out.csv")[0] == 130
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m.weald", "p.csv"]
