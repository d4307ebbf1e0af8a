import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from weald.sklearn import (
    BoostedForestClassifier,
    BoostedForestRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Rows are drawn at random, so a weight of 2 equals two rows only on average."
    ),
}
ESTIMATORS = [
    RandomForestClassifier(10),
    RandomForestRegressor(10),
    BoostedForestClassifier(),
    BoostedForestRegressor(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_estimators_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXCEPTIONS, on_skip=None, on_fail=None)

    assert len(results) > 45
    assert {found["check_name"]: found["exception"] for found in results if found["status"] == "failed"} == {}


def test_a_frame_with_text_gives_the_model_of_train(frame, model):
    table = frame.to_pandas()
    features = table.drop(columns="species")
    fitted = RandomForestClassifier(20, random_state=0).fit(features, table["species"])

    assert (fitted.predict_proba(features) == model.predict_proba(frame)).all()
    assert fitted.oob_score_ == model.card.oob.accuracy
    assert (
        dict(zip(fitted.feature_names_in_, fitted.feature_importances_, strict=True)) == model.card.importance
    )


def test_weights_count_and_the_rows_to_predict_need_none(frame):
    features = frame.select("year", "sex").to_pandas()
    fitted = RandomForestClassifier(10, random_state=0)
    fitted.fit(features, frame["species"], np.where(frame["species"] == "Chinstrap", 50, 1))

    assert (fitted.predict(features) == "Chinstrap").mean() > 0.9


def test_a_search_runs_in_several_processes_and_its_pipeline_survives_joblib(frame, tmp_path):
    features, masses = (
        frame.drop_nulls().select("^bill.*$", "flipper_length_mm").to_numpy(),
        frame.drop_nulls()["body_mass_g"],
    )
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(10, random_state=0))
    grid = {"randomforestregressor__min_samples_leaf": np.array([3, 200])}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(features, masses)
    joblib.dump(search.best_estimator_, tmp_path / "best")

    assert list(search.best_params_.values()) == [3]
    assert (joblib.load(tmp_path / "best").predict(features) == search.predict(features)).all()


def test_a_boosted_forest_keeps_to_monotonic():
    x = np.linspace(0, 12, 300)[:, None]
    fitted = BoostedForestRegressor(monotonic={"x0": 1}, random_state=0).fit(x, x[:, 0] + 3 * np.sin(x[:, 0]))

    assert (np.diff(fitted.predict(x)) >= 0).all()
    assert fitted.oob_score_ > 0.7
