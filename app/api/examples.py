"""The examples in Swagger UI. All but training's need the model that training's first example makes."""

from typing import Any

Examples = dict[str, dict[str, Any]]

MODEL = "swagger-penguins"  # a name of its own, or trying an example would change a model that is in use

# Rows of examples/penguins.csv, with all its columns, so that the examples fit a model of either.
_COLUMNS = "species island bill_length_mm bill_depth_mm flipper_length_mm body_mass_g sex year".split()  # noqa: SIM905
_ROWS: list[list[Any]] = [
    ["Adelie", "Biscoe", 35.5, 16.2, 195, 3350, "female", 2008],
    ["Adelie", "Dream", 39.0, 18.7, 185, 3650, "male", 2009],
    ["Adelie", "Dream", 37.6, 19.3, 181, 3300, "female", 2007],
    ["Adelie", "Biscoe", 35.0, 17.9, 192, 3725, "female", 2009],
    ["Adelie", "Torgersen", 41.5, 18.3, 195, 4300, "male", 2009],
    ["Adelie", "Biscoe", 37.7, 18.7, 180, 3600, "male", 2007],
    ["Adelie", "Torgersen", 36.7, 19.3, 193, 3450, "female", 2007],
    ["Adelie", "Torgersen", 38.8, 17.6, 191, 3275, "female", 2009],
    ["Chinstrap", "Dream", 51.0, 18.8, 203, 4100, "male", 2008],
    ["Chinstrap", "Dream", 52.8, 20.0, 205, 4550, "male", 2008],
    ["Chinstrap", "Dream", 46.7, 17.9, 195, 3300, "female", 2007],
    ["Chinstrap", "Dream", 51.9, 19.5, 206, 3950, "male", 2009],
    ["Chinstrap", "Dream", 43.5, 18.1, 202, 3400, "female", 2009],
    ["Chinstrap", "Dream", 52.0, 19.0, 197, 4150, "male", 2007],
    ["Chinstrap", "Dream", 49.0, 19.5, 210, 3950, "male", 2008],
    ["Chinstrap", "Dream", 52.2, 18.8, 197, 3450, "male", 2009],
    ["Gentoo", "Biscoe", 48.7, 15.1, 222, 5350, "male", 2007],
    ["Gentoo", "Biscoe", 47.3, 15.3, 222, 5250, "male", 2007],
    ["Gentoo", "Biscoe", 50.0, 15.9, 224, 5350, "male", 2009],
    ["Gentoo", "Biscoe", 46.2, 14.1, 217, 4375, "female", 2009],
    ["Gentoo", "Biscoe", 49.9, 16.1, 213, 5400, "male", 2009],
    ["Gentoo", "Biscoe", 43.5, 14.2, 220, 4700, "female", 2008],
    ["Gentoo", "Biscoe", 46.6, 14.2, 210, 4850, "female", 2008],
    ["Gentoo", "Biscoe", 49.4, 15.8, 216, 4925, "male", 2009],
]
_TABLE = {"columns": _COLUMNS, "rows": _ROWS}
_SPECIES = {"target": "species", **_TABLE}
_NEW_VALUES = ["Biscoe", 47.5, 15.0, 215, 5100, "female", 2008]
_NEW_PENGUIN = dict(zip(_COLUMNS[1:], _NEW_VALUES, strict=True))

TRAIN: Examples = {
    "A random forest": {"name": MODEL, **_SPECIES},
    "A regression forest": {"name": "swagger-mass", "target": "body_mass_g", **_TABLE},
    "A boosted forest": {
        "name": "swagger-boosted",
        "algorithm": "boosted_forest",
        "target": "body_mass_g",
        "monotonic": {"flipper_length_mm": 1},
        **_TABLE,
    },
    "CART, cost-complexity pruning": {"name": "swagger-tree", "algorithm": "cart", **_SPECIES},
    "CART, pessimistic pruning": {"name": "swagger-tree", "algorithm": "cart", "pruning": "pep", **_SPECIES},
    "CART, reduced-error pruning": {
        "name": "swagger-tree",
        "algorithm": "cart",
        "pruning": "rep",
        **_SPECIES,
    },
    "Bagged LOESS": {
        "name": "swagger-curve",
        "algorithm": "bagged_loess",
        "target": "body_mass_g",
        "columns": _COLUMNS[4:6],
        "rows": [row[4:6] for row in _ROWS],
    },
}
PREDICT: Examples = {
    "One row": {"model": MODEL, "rows": [_NEW_PENGUIN]},
    "With an explanation": {"model": MODEL, "explain": True, "rows": [_NEW_PENGUIN]},
    "Only if 80% of the trees agree": {
        "model": MODEL,
        "voting": "threshold",
        "threshold": 0.8,
        "rows": [_NEW_PENGUIN],
    },
    "A 90% interval (train the regression forest first)": {
        "model": "swagger-mass",
        "quantiles": [0.05, 0.95],
        "rows": [{"species": "Gentoo", **_NEW_PENGUIN}],
    },
    "The spread of LOESS curves (train them first)": {
        "model": "swagger-curve",
        "quantiles": [0.05, 0.95],
        "rows": [{"flipper_length_mm": 200}],
    },
}
EVALUATE: Examples = {"Labelled rows": _TABLE}
COMPARE: Examples = {"Six classifiers": {"folds": 3, **_SPECIES}}
_BALLOTS = [["B", "A", "A", "A", "C"]]
VOTE: Examples = {
    "Majority": {"voting": "majority", "ballots": _BALLOTS},
    "Unanimous": {"voting": "unanimous", "ballots": _BALLOTS},
    "Threshold": {"voting": "threshold", "threshold": 0.6, "ballots": _BALLOTS},
    "Weighted": {"voting": "weighted", "ballots": _BALLOTS, "weights": [5, 1, 1, 1, 2]},
    "Bayesian": {
        "voting": "bayesian",
        "ballots": _BALLOTS,
        "history": [[18, 18], [5, 8], [5, 8], [4, 8], [6, 8]],
    },
    "Weighted rating": {
        "voting": "rating",
        "ballots": [[5, 5], [4, 5, 5, 4, 5, 4]],
        "prior_votes": 10,
        "prior_mean": 3,
    },
}
PROMOTE: Examples = {"Promote the first version": {"version": 1}}
INFER: Examples = {
    "One tensor for each column": {
        "inputs": [
            {
                "name": name,
                "shape": [1],
                "datatype": "BYTES" if isinstance(value, str) else "FP64",
                "data": [value],
            }
            for name, value in zip(_COLUMNS[1:], _ROWS[0][1:], strict=True)
        ],
        "outputs": [{"name": "predict"}, {"name": "predict_proba"}],
    }
}
