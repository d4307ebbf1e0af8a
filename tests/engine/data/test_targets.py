import numpy as np
import pytest

from engine.data import Encoder, Table, prepare
from engine.errors import DataError, LimitError, OptionError
from engine.options import ColumnOptions


def with_labels(labels, n_rows=None, **options):
    features = np.arange(float(n_rows or len(labels)))[:, None]
    return prepare(Table.of(features), ColumnOptions(**options), labels=labels)


@pytest.mark.parametrize(
    "classes",
    [[-1, 2, 10], [False, True], ["01", "1"], ["1", "2"], [0.0, 1.0], [True, 1, "a"], ["hId", "hid"]],
)
def test_classes_are_sorted_and_keep_their_types(classes):
    dataset = with_labels(classes[::-1] * 2)
    assert repr(dataset.schema.target.classes) == repr(classes)
    assert dataset.targets.tolist() == list(range(len(classes)))[::-1] * 2


@pytest.mark.parametrize("labels", [[3, 0, 3, 0], [-3, 7, -3, 7], ["b", "a", "b", "a"], [True, False] * 2])
def test_numpy_labels_give_what_a_list_does(labels):
    listed, array = with_labels(labels), with_labels(np.array(labels))
    assert repr(array.schema.target) == repr(listed.schema.target)
    assert array.targets.tolist() == listed.targets.tolist()


@pytest.mark.parametrize(
    ("labels", "task", "is_close"),
    [
        ([1e-9, 1e-9, 3e-9, 3e-9], "regression", False),
        ([0, 1, 2] * 2, "classification", False),
        ([5, 10, 20] * 2, "classification", True),
        ([5, 10, 20], "regression", True),
        (list(range(100, 200)) * 2, "regression", False),
    ],
)
def test_the_task_follows_the_labels_and_a_close_call_is_named(labels, task, is_close):
    dataset = with_labels(labels)
    assert dataset.schema.target.task == task
    assert any("`task`" in warning for warning in dataset.warnings) == is_close


def test_many_consecutive_codes_ask_for_the_task():
    with pytest.raises(OptionError, match="`task`"):
        with_labels(list(range(26)) * 2)
    assert len(with_labels(list(range(26)) * 2, task="classification").schema.target.classes) == 26


def test_a_single_class_and_labels_that_differ_in_case_get_warnings():
    assert "single class" in with_labels(["a", "a"]).warnings[0]
    assert "differ only in case" in with_labels(["hid", "hId"]).warnings[0]
    assert "'yes', 'yes.'" in with_labels(["yes", "yes."]).warnings[0]


def test_a_label_for_each_row_is_refused():
    with pytest.raises(LimitError, match=r"5,000 classes.*max_classes"):
        with_labels([f"row {row}" for row in range(5_000)])


def test_rows_without_a_label_are_left_out_and_counted():
    dataset = with_labels(["a", None, "b", np.nan, ""])
    assert dataset.matrix[:, 0].tolist() == [0, 2]
    assert dataset.warnings == ["Left out 3 rows without a label: rows 2, 4, 5."]


def test_rows_keep_their_numbers_after_others_are_left_out(learn):
    with pytest.raises(DataError, match="row 3 holds 'heavy'"):
        learn({"numeric": ["x"]}, x=[1, 2, "heavy"], y=[None, "a", "b"])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 1e101], "row 2"),
        ([0.5, np.inf], "finite"),
        ([None, None], "No row has a label"),
        ([row / 2 for row in range(30)] + ["lots"], "row 31 holds 'lots'"),
        (np.zeros((2, 2)), "one value for each row"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(DataError, match=message):
        with_labels(labels)


def test_labels_must_be_as_many_as_rows():
    with pytest.raises(DataError, match="2 labels for 3 rows"):
        with_labels(["a", "b"], n_rows=3)


def test_the_weight_column_is_no_feature(learn):
    dataset = learn({"weight": "w"}, w=[1, 0], x=[1, 2])
    assert dataset.weights.tolist() == [1, 0]
    assert dataset.schema.inputs == ["x"]


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, None], [1, np.inf], [1, "heavy"]])
def test_unusable_weights_are_refused(learn, weights):
    with pytest.raises(DataError, match="'w'"):
        learn({"weight": "w"}, w=weights, x=[1, 2])


def test_evaluation_reads_labels_by_the_models_classes(learn):
    schema = learn({"weight": "w"}, x=[1, 2, 3, 4], y=[10, 2, 10, 2], w=[1, 1, 1, 1]).schema
    dataset = Encoder(schema).encode_labelled(
        Table.from_rows([[1, "10", 3], [2, 2.0, 4], [3, 7, 5], [4, None, 6]])
    )
    assert dataset.targets.tolist() == [1, 0, -1]
    assert dataset.weights.tolist() == [3, 4, 5]
    assert "never saw the labels '7'" in dataset.warnings[0]
    assert Encoder(schema).encode_labelled(Table.from_rows([[1]]), labels=[2]).targets.tolist() == [0]
