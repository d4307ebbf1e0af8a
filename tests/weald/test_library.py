import datetime as dt
import html
import pickle
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest
import safetensors.numpy

import engine
import weald
from engine.results import DependenceCurve, Inspection
from weald.files import replacing
from weald.frames import as_polars

KINDS = {
    "polars": lambda frame: frame,
    "lazy": lambda frame: frame.lazy(),
    "pandas": lambda frame: frame.to_pandas(),
    "nullable pandas": lambda frame: frame.to_pandas().convert_dtypes(),
    "pandas of objects": lambda frame: frame.to_pandas().astype(object),
    "pandas with categories": lambda frame: frame.to_pandas().astype(
        {"sex": "category", "species": "category"}
    ),
    "pandas on Arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "Arrow": lambda frame: frame.to_arrow(),
    "rows": lambda frame: frame.to_dicts(),
    "columns": lambda frame: frame.to_dict(as_series=False),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same_model(kind, frame, model):
    table = KINDS[kind](frame)
    trained = weald.train(table, target="species", n_trees=20)

    assert (trained.predict_proba(table) == model.predict_proba(frame)).all()
    assert trained.card.oob == model.card.oob


def test_a_path_gives_the_model_that_the_service_makes(client, penguins, model):
    assert client.get(f"/models/{penguins}/file").content == engine.dump_model(model.core)


def test_pandas_own_types_keep_their_meaning():
    moments = pd.Series(pd.to_datetime(["2024-03-01 12:00", None])).dt.as_unit("s")
    table = pd.DataFrame(
        {
            0: moments,
            "zoned": moments.dt.tz_localize("Europe/Paris"),
            "wait": moments - pd.Timestamp("2024-03-01"),
            "id": pd.array([2**60 + 1, None], "Int64"),
            "text": pd.array(["a", None], "string[python]"),
            "month": moments.dt.to_period("M"),
            "mixed": [1, "one"],
        }
    )
    noon = dt.datetime(2024, 3, 1, 12)

    assert as_polars(table).rows() == [
        (noon, noon.replace(hour=11, tzinfo=dt.UTC), dt.timedelta(hours=12), 2**60 + 1, "a", "2024-03", 1),
        (*[None] * 6, "one"),
    ]


def test_labels_may_be_a_series_with_gaps():
    labels = pd.Series(["a", "b", None] * 10, dtype="string")
    trained = weald.train(np.arange(30.0)[:, None] % 3, labels, n_trees=np.int64(5))

    assert (trained.card.n_rows, trained.predict([[0], [1]]).tolist()) == (20, ["a", "b"])


def test_a_saved_model_keeps_what_its_sample_showed_and_not_the_sample(model, frame, tmp_path):
    model.save(tmp_path / "m.weald")
    loaded = weald.load(tmp_path / "m.weald")

    assert (loaded.importance(), loaded.dependence("sex")) == (model.importance(), model.dependence("sex"))
    assert loaded.to_bytes() == model.to_bytes()
    assert (
        safetensors.numpy.load(model.to_bytes()).keys()
        == safetensors.numpy.load(engine.dump_model(model.core)).keys()
    )
    assert (pickle.loads(pickle.dumps(loaded)).predict(frame) == model.predict(frame)).all()


@pytest.mark.parametrize(("column", "code", "width"), [("absent", 0, 3), ("island", 3, 3), ("island", 0, 2)])
def test_a_file_whose_inspection_does_not_fit_is_refused(model, column, code, width):
    curve = DependenceCurve(grid=[code], means=[[0.5] * width])

    with pytest.raises(weald.ModelFileError):
        weald.load(engine.dump_model(model.core, Inspection(permutation=None, dependence={column: curve})))


def test_answer_has_the_kept_columns_in_their_own_types_and_explanations_add_up(model, frame):
    rows = frame.with_columns(day=dt.date(2024, 1, 1))[:9]
    answer = model.explain(rows, keep=["day"], explain_class="Gentoo")

    assert answer[:, 0].equals(rows["day"], check_names=True, check_dtypes=True)
    assert answer.select("base", "^contribution_.*$").sum_horizontal().to_list() == pytest.approx(
        model.predict_proba(rows)[:, 2]
    )


def test_fields_change_predictions_and_wrong_ones_are_named(frame):
    trained = weald.train(frame, target="sex", n_trees=10, positive="male")

    assert set(trained.predict(frame, cutoff=0)) == {"male"}
    assert None in trained.predict(frame, voting="unanimous")
    with pytest.raises(weald.OptionError, match="call `answer`"):
        trained.predict(frame, keep=["year"])
    with pytest.raises(weald.OptionError, match="nearest known one is 'n_trees'"):
        weald.train(frame, target="sex", ntrees=5)


def test_a_new_category_is_a_warning_at_the_callers_line(model, frame):
    for fields in {}, {"voting": "majority"}:
        with pytest.warns(weald.TableWarning, match="Atlantis") as caught:
            model.predict(frame.with_columns(island=pl.lit("Atlantis")), **fields)
        assert caught[0].filename == __file__


@pytest.mark.parametrize(("target", "metric"), [("species", "log_loss"), ("body_mass_g", "rmse")])
def test_a_comparison_is_the_difference_of_the_scores(frame, target, metric):
    good, poor = (
        weald.train(frame[::2], target=target, n_trees=20, **more)
        for more in ({}, {"ignore": [name for name in frame.columns[:6] if name != target]})
    )
    paired = good.compare(poor, frame[1::2])
    own, others = (getattr(each.evaluate(frame[1::2]), metric) for each in (good, poor))

    assert (paired.metric, paired.verdict, paired.difference) == (
        metric,
        "better",
        pytest.approx(own - others),
    )
    assert (poor.compare(good, frame[1::2]).verdict, good.compare(good, frame).verdict) == (
        "worse",
        "unclear",
    )


def test_a_notebook_gets_the_report_in_a_frame(model):
    shown = model._repr_html_()

    assert shown.count("<") == 2
    assert html.unescape(shown.partition('srcdoc="')[2].partition('"')[0]) == model.report()


def test_ctrl_c_stops_the_training_itself(monkeypatch, request):
    # A shell starts a background job with SIGINT ignored.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))

    @contextmanager
    def interrupting_bar(*_):
        yield lambda _share: signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("weald.training.progress_bar", interrupting_bar)
    features = np.random.default_rng(0).random((20_000, 20))

    with pytest.raises(KeyboardInterrupt):
        weald.train(features, features[:, 0], n_trees=2_000)
    assert "weald-train" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("in_notebook", [True, False])
def test_the_bar_shows_in_a_notebook_and_not_in_a_log(monkeypatch, capsys, frame, in_notebook):
    monkeypatch.setattr("weald.progress._QUIET_SECONDS", 0)
    if in_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    weald.train(frame, target="species", n_trees=5)

    assert ("%" in capsys.readouterr().err) == in_notebook


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    (old := tmp_path / "old").write_text("whole")

    with pytest.raises(TypeError), replacing(old) as file:
        file.writelines([b"half", None])
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "whole")


def test_a_target_is_named_by_keyword_and_may_be_a_number():
    table = pd.DataFrame(np.eye(4))

    assert weald.train(table, target=0, n_trees=2).card.target == "0"
    with pytest.raises(weald.OptionError, match="write target='0'"):
        weald.train(table, "0")
