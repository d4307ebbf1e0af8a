import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import engine
from engine.errors import LimitError, ModelFileError
from engine.formats import native as native
from engine.limits import Limits
from tests.engine import naive

RELEASED = sorted(Path(__file__).parent.glob("released/*.safetensors"))
KINDS = {
    "classes": (3, {"n_trees": 3, "min_samples_leaf": 2}),
    "numbers": (0, {"n_trees": 8}),
    "calibrated classes": (3, {"n_trees": 8}),
    "two calibrated classes": (2, {"n_trees": 8}),
    "boosted numbers": (0, {"algorithm": "boosted_forest"}),
    "two boosted classes": (2, {"algorithm": "boosted_forest"}),
    "boosted classes": (3, {"algorithm": "boosted_forest"}),
    "cart": (2, {"algorithm": "cart", "ccp_alpha": 0.003}),
    "loess": (0, {"algorithm": "bagged_loess", "n_curves": 3, "ignore": ["x1", "kind"], "categorical": []}),
}


@pytest.fixture(scope="module", params=KINDS)
def trained(request):
    n_classes, more = KINDS[request.param]
    frame, labels, options = naive.random_table(0, 600, n_classes, n_levels=400)
    return engine.train(frame, labels, **options | more), frame[:40]


def test_a_reloaded_model_is_the_same_model(trained):
    model, rows = trained
    content = engine.dump_model(model)
    reloaded = engine.load_model(content)

    assert engine.dump_model(reloaded) == content
    assert reloaded.summary == model.summary
    assert (
        naive.ask(reloaded, rows, explain=True).explanations
        == naive.ask(model, rows, explain=True).explanations
    )
    assert reloaded.sample is None
    sample = engine.load_sample(engine.dump_sample(model.sample), reloaded)
    assert engine.importance(reloaded, sample) == engine.importance(model, model.sample)


def test_a_cut_off_or_flipped_file_is_refused(trained):
    content, random = engine.dump_model(trained[0]), np.random.default_rng(0)
    for place in random.integers(len(content), size=60):
        flipped = content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
        for damaged in content[:place], flipped:
            with pytest.raises(ModelFileError):
                engine.load_model(damaged)


def forge(content, random):
    """Change one number, and make the checksum fit."""
    arrays, texts = native._load("model", content)
    name = random.choice([name for name in sorted(arrays) if arrays[name].size])
    array = arrays[name].astype(np.float64 if arrays[name].dtype.kind == "f" else arrays[name].dtype)
    values = [0, 1, 2, 3, 4, 5, 200, -1, -7, 0.5, 2**31 - 1, 1e300, -1e300, np.nan, np.inf]
    with np.errstate(all="ignore"):
        array.flat[random.integers(array.size)] = np.array(random.choice(values)).astype(array.dtype)
    return native._dump("model", arrays | {name: array}, texts)


def test_a_forged_file_is_refused_or_answers_soundly(trained):
    (model, rows), random, n_refused = trained, np.random.default_rng(0), 0
    content, matrix = engine.dump_model(model), model.encoder.matrix_of(rows)
    for _ in range(250):
        try:
            forged = engine.load_model(forge(content, random))
        except ModelFileError:
            n_refused += 1
            continue
        assert np.isfinite(forged.average(matrix, 1)[0]).all()
        assert naive.ask(forged, rows[:1], explain=True).explanations
        assert type(model) is not engine.Forest or engine.view_tree(forged, 0, 3).nodes
    assert 50 < n_refused < 250


@pytest.mark.parametrize(
    "matrix", [[[1, 2]], [], [[1, 2, 3], [1], [1, 2, 3]], [[-1] * 3] * 3, [[10**400] * 3] * 3]
)
def test_a_file_with_misshapen_scores_is_refused(matrix):
    frame, labels, options = naive.random_table(0, 60, 3)
    arrays, texts = native._load("model", engine.dump_model(engine.train(frame, labels, **options)))
    summary = json.loads(texts["summary"])
    summary["oob"]["confusion_matrix"] = matrix

    with pytest.raises(ModelFileError):
        engine.load_model(native._dump("model", arrays, texts | {"summary": json.dumps(summary)}))


def test_a_file_from_a_later_release_asks_for_it(trained, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(native, "FORMAT_VERSION", native.FORMAT_VERSION + 1)
        content = engine.dump_model(trained[0])
    with pytest.raises(ModelFileError, match="format version"):
        engine.load_model(content)


def test_a_file_past_a_limit_is_refused_by_name(trained):
    content = engine.dump_model(trained[0])
    with pytest.raises(LimitError, match="max_columns"):
        engine.load_model(content, Limits(max_columns=2))
    if trained[0].summary.algorithm != "cart":
        with pytest.raises(LimitError, match="max_trees"):
            engine.load_model(content, Limits(max_trees=2))


def test_the_current_format_has_a_fixture():
    assert any(path.name.startswith(f"v{native.FORMAT_VERSION}-") for path in RELEASED)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_file_still_gives_its_answers(path):
    case = json.loads(path.with_suffix(".json").read_text())
    answer = naive.ask(engine.load_model(path.read_bytes()), pl.DataFrame(case["rows"]), **case["options"])

    for name, expected in case["answer"].items():
        found, expected = np.ravel(getattr(answer, name)), np.ravel(expected)
        # The last bit of a power may differ between systems.
        assert (
            np.allclose(found, expected, 1e-13, 0) if found.dtype.kind == "f" else (found == expected).all()
        )
