import pytest

from engine.data import capacity
from engine.data.schema import Column
from engine.errors import LimitError


def test_more_features_than_a_node_can_name_are_refused(learn, monkeypatch):
    moments = [Column(name=f"t{index}", type="datetime") for index in range(16_400)]
    capacity.check_features(moments[:16_383])
    with pytest.raises(LimitError, match=r"65,600 features.*65,535"):
        capacity.check_features(moments)

    monkeypatch.setattr(capacity, "_MOST_FEATURES", 4)
    with pytest.raises(LimitError, match="5 features"):
        learn(at=["2024-01-31 12:00", "2024-02-01"], x=[1, 2])


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize(("letter", "count"), [("a", 25_000_000), ('"', 3_500_000)])
def test_names_that_a_models_file_cannot_hold_are_refused(learn, column, letter, count):
    with pytest.raises(LimitError, match="model's file holds at most"):
        learn(**{"x": [1, 2], column: [letter * count + "x", letter * count + "z"]})
