"""Other libraries' tree models as ours, with the same answers. None of those libraries is imported."""

from typing import Any

from engine.errors import ConversionError
from engine.formats.conversion.building import build_model
from engine.formats.conversion.lightgbm import read_lightgbm
from engine.formats.conversion.sklearn import read_sklearn
from engine.formats.conversion.xgboost import read_xgboost
from engine.models.model import Model

_READERS = {"lightgbm": read_lightgbm, "xgboost": read_xgboost, "sklearn": read_sklearn}


def convert(fitted: Any, target: str | None = None) -> Model:
    """`target` names the column that holds the true answers, which those libraries do not record."""
    kind = type(fitted).__name__
    libraries = {base.__module__.partition(".")[0] for base in type(fitted).__mro__}
    library = next((name for name in _READERS if name in libraries), None)
    try:
        if library is None:
            raise ConversionError("it is no model of scikit-learn, XGBoost or LightGBM")
        if hasattr(fitted, "fit") and not hasattr(fitted, "n_features_in_"):
            raise ConversionError("it has not been fitted")
        return build_model(_READERS[library](fitted), target, f"{library}'s {kind}")
    except ConversionError as obstacle:
        raise ConversionError(f"{kind} cannot be converted: {obstacle}.") from None
