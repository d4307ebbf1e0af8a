import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import engine
import weald

pytestmark = pytest.mark.filterwarnings(
    "ignore::weald.TableWarning", "ignore:X does not have valid feature names"
)
FEW = {"n_estimators": 8}
LIGHT, X = {**FEW, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}, {**FEW, "n_jobs": 1}
CLASSIFIERS = [
    tree.DecisionTreeClassifier(min_samples_leaf=3),
    ensemble.RandomForestClassifier(**FEW, max_depth=6, class_weight="balanced"),
    ensemble.ExtraTreesClassifier(**FEW),
    ensemble.GradientBoostingClassifier(**FEW),
    ensemble.HistGradientBoostingClassifier(max_iter=8),
    xgboost.XGBClassifier(**X),
    xgboost.XGBClassifier(**X, booster="dart", rate_drop=0.3),
    xgboost.XGBRFClassifier(**X),
    lightgbm.LGBMClassifier(**LIGHT, sigmoid=0.7),
    lightgbm.LGBMClassifier(**LIGHT, boosting_type="rf", subsample=0.7, subsample_freq=1),
]
REGRESSORS = [
    tree.DecisionTreeRegressor(),
    ensemble.RandomForestRegressor(**FEW),
    ensemble.GradientBoostingRegressor(**FEW, loss="huber"),
    ensemble.HistGradientBoostingRegressor(max_iter=8),
    xgboost.XGBRegressor(**X),
    xgboost.XGBRegressor(**X, tree_method="exact", gamma=3),
    lightgbm.LGBMRegressor(**LIGHT),
    lightgbm.LGBMRegressor(**LIGHT, objective="quantile"),
]
CASES = [(model, n) for model in CLASSIFIERS for n in (2, 3)] + [(model, 0) for model in REGRESSORS]


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """OpenMP's threads spin while they wait, which is slow beside other tests."""
    with threadpool_limits(1):
        yield


def named(value):
    return type(value).__name__ if hasattr(value, "fit") else None


def as_targets(signal, n_classes):
    return signal.argsort().argsort() * n_classes // len(signal) if n_classes else signal / 4


def numbers(n_classes, with_gaps=True):
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 4))
    features[:, 3] = features[:, 3].round()  # so that 0 lies between thresholds
    features[:, :2][random.random((600, 2)) < 0.1 * with_gaps] = np.nan
    return features, as_targets(np.nan_to_num(features, nan=2).sum(axis=1), n_classes)


def rows_at_thresholds(model, features):
    """At each of the converted model's thresholds, and at its neighbours in float64 and in float32."""
    splits = model.core.trees.nodes[
        (model.core.trees.nodes["kind"] > 0) & (abs(model.core.trees.nodes["value"]) < 1e30)
    ]
    cuts = [splits["value"], splits["value"].astype(np.float32)]
    values = np.concatenate([np.nextafter(cut, side) for cut in cuts for side in (cut, cut + 1, cut - 1)] * 3)
    rows = features[np.arange(len(values)) % len(features)]
    rows[np.arange(len(rows)), np.resize(splits["feature"], len(rows))] = values
    return rows


def assert_same_answers(model, fitted, rows):
    ask = "predict_proba" if is_classifier(fitted) else "predict"
    np.testing.assert_allclose(getattr(model, ask)(rows), getattr(fitted, ask)(rows), rtol=0, atol=1e-6)


@pytest.mark.parametrize(("estimator", "n_classes"), CASES, ids=named)
def test_answers_are_the_librarys_at_and_beside_thresholds_and_for_missing_values(estimator, n_classes):
    takes_gaps = not type(estimator).__name__.startswith("GradientBoosting")
    features, targets = numbers(n_classes, takes_gaps)
    fitted = clone(estimator).fit(features, targets)
    model = weald.load(weald.convert(fitted).to_bytes())
    gaps = np.where(np.random.default_rng(1).random(features.shape) < 0.3 * takes_gaps, np.nan, features)

    assert_same_answers(model, fitted, np.vstack([rows_at_thresholds(model, features), gaps]))
    [*_, exported] = onnxruntime.InferenceSession(engine.dump_onnx(model.core)).run(None, {"input": gaps})
    np.testing.assert_allclose(
        exported,
        (model.predict_proba if n_classes else model.predict)(gaps),
        atol=1e-5 if isinstance(fitted, xgboost.XGBRegressor) else 1e-9,
    )
    explained = model.explain(features[:20])
    answers = model.predict_proba(features[:20]).max(axis=1) if n_classes else explained["prediction"]
    np.testing.assert_allclose(
        explained.select("^base|contribution_.*$").sum_horizontal(), answers, atol=1e-9
    )


def shops(n_classes):
    random = np.random.default_rng(0)
    shop, size, x = random.integers(-1, 70, 900), random.integers(0, 3, 900), random.normal(size=900)
    frame = pd.DataFrame(
        {
            "unit price": x,
            "shop": pd.Categorical.from_codes(shop, [f"Shop {n}" for n in range(70, 0, -1)]),
            "open": x > 1,
            "size": pd.Categorical.from_codes(size, [30, 10, 20]),
        }
    )
    return frame, as_targets(x + shop % 3 + (size == 1) + 2 * (shop < 0), n_classes)


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (ensemble.HistGradientBoostingClassifier(max_iter=8), 3),
        (xgboost.XGBClassifier(**X, enable_categorical=True), 2),
        (xgboost.XGBRegressor(**X, enable_categorical=True), 0),
        (lightgbm.LGBMClassifier(**LIGHT), 3),
        (lightgbm.LGBMRegressor(**LIGHT), 0),
    ],
    ids=named,
)
def test_a_frames_categories_are_matched_by_their_labels(estimator, n_classes):
    frame, targets = shops(n_classes)
    fitted = clone(estimator).fit(frame, targets)
    model, rows = weald.convert(fitted), frame.copy()
    rows.loc[::7, "size"] = None
    if not isinstance(fitted, xgboost.XGBModel):  # which refuses a new category
        rows["shop"] = rows["shop"].cat.rename_categories({"Shop 7": "New"})

    assert (model.core.trees.nodes["kind"] > 2).any()
    assert_same_answers(model, fitted, rows)


def test_boosters_take_categories_as_codes():
    frame, targets = shops(0)
    codes = np.column_stack([frame["unit price"], frame["shop"].cat.codes.replace(-1, np.nan)])
    rows = np.vstack([codes, [[0, 500]]])
    light = lightgbm.train(
        {"verbose": -1, "min_data_per_group": 5}, lightgbm.Dataset(codes, targets, categorical_feature=[1]), 8
    )
    types = {"feature_types": ["q", "c"], "enable_categorical": True}
    extreme = xgboost.train({"nthread": 1}, xgboost.DMatrix(codes, targets, **types), 8)

    assert weald.convert(light).predict(rows) == pytest.approx(light.predict(rows), abs=1e-6)
    assert weald.convert(extreme).predict(rows) == pytest.approx(extreme.inplace_predict(rows), abs=1e-6)


def test_a_saved_lightgbm_booster_keeps_its_categories():
    frame, targets = shops(0)
    fitted = lightgbm.LGBMRegressor(**LIGHT).fit(
        frame.assign(same=pd.Categorical(["a"] * len(frame))), targets
    )
    booster, rows = (
        lightgbm.Booster(model_str=fitted.booster_.model_to_string()),
        frame.assign(same=pd.Categorical(["a"] * len(frame))),
    )

    assert_same_answers(weald.convert(booster), fitted, rows)


def test_early_stopping_and_two_logits_are_honoured():
    features, labels = numbers(2)
    fitted = xgboost.XGBClassifier(early_stopping_rounds=3, n_jobs=1)
    fitted.fit(features, labels, eval_set=[(features, np.roll(labels, 1))], verbose=False)
    softmax = lightgbm.LGBMClassifier(**LIGHT, objective="multiclass", num_class=2).fit(features, labels)

    assert_same_answers(weald.convert(fitted), fitted, features)
    assert_same_answers(weald.convert(softmax), softmax, features)


def test_a_converted_model_keeps_its_labels_and_can_be_evaluated_and_reported():
    frame, codes = shops(2)
    labels = np.array(["stay", "leave"])[codes]
    fitted = lightgbm.LGBMClassifier(**LIGHT).fit(frame, labels)
    model = weald.convert(fitted, target="churn")

    assert model.predict(frame).tolist() == fitted.predict(frame).tolist()
    assert model.evaluate(frame.assign(churn=labels)).accuracy == pytest.approx(fitted.score(frame, labels))
    assert "Converted from lightgbm" in model.report()


@pytest.mark.parametrize(
    ("estimator", "obstacle"),
    [
        (LinearRegression(), "LinearRegression"),
        (make_pipeline(tree.DecisionTreeRegressor()), "Pipeline"),
        (ensemble.AdaBoostRegressor(**FEW), "AdaBoostRegressor"),
        (ensemble.GradientBoostingRegressor(**FEW, init=LinearRegression()), "init"),
        (ensemble.HistGradientBoostingRegressor(max_iter=2, loss="poisson"), "poisson"),
        (xgboost.XGBRegressor(**X, objective="count:poisson"), "count:poisson"),
        (xgboost.XGBRegressor(**X, booster="gblinear"), "gblinear"),
        (xgboost.XGBRegressor(**X, missing=0), "missing"),
        (lightgbm.LGBMRegressor(**LIGHT, objective="tweedie"), "tweedie"),
        (lightgbm.LGBMRegressor(**LIGHT, reg_sqrt=True), "sqrt"),
        (lightgbm.LGBMRegressor(**LIGHT, linear_tree=True), "linear_tree"),
        (lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True), "zero_as_missing"),
    ],
    ids=named,
)
def test_what_cannot_be_exact_is_refused_by_name(estimator, obstacle):
    features, targets = numbers(0, with_gaps=False)

    with pytest.raises(weald.ConversionError, match=obstacle):
        weald.convert(clone(estimator).fit(features, abs(targets)))


def test_unfitted_models_several_targets_and_merging_categories_are_refused():
    frame, targets = shops(0)
    alike = frame.assign(shop=frame["shop"].cat.rename_categories({"Shop 1": "shop 2"}))
    accented = frame.assign(shop=frame["shop"].cat.rename_categories({"Shop 9": "Café"}))
    ordered = frame.assign(size=frame["size"].cat.as_ordered())
    for fitted, obstacle in [
        (xgboost.XGBRegressor(), "not been fitted"),
        (tree.DecisionTreeRegressor().fit(np.eye(2), np.eye(2)), "several targets"),
        (lightgbm.LGBMRegressor(**LIGHT).fit(alike, targets), "'shop' has categories"),
        (lightgbm.LGBMRegressor(**LIGHT).fit(ordered, targets), "ordered"),
        (xgboost.XGBRegressor(**X, enable_categorical=True).fit(accented, targets), "ASCII"),
        ("model.pkl", "str"),
    ]:
        with pytest.raises(weald.ConversionError, match=obstacle):
            weald.convert(fitted)


def test_a_long_xgboost_regression_keeps_every_bit_in_batches_and_single_rows():
    features, targets = numbers(0, True)
    fitted = xgboost.XGBRegressor(n_estimators=200, n_jobs=1).fit(features, 2e5 + 3e4 * targets)
    model = weald.load(weald.convert(fitted).to_bytes())

    assert (model.predict(features) == fitted.predict(features)).all()
    assert (model.predict(features[:3]) == fitted.predict(features[:3])).all()
