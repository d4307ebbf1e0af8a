"""What all options share."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    ValidationError,
    model_validator,
)

from engine.errors import OptionError

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Task = Literal["classification", "regression"]
Algorithm = Literal["random_forest", "boosted_forest", "cart", "bagged_loess"]
Pruning = Literal["none", "rep", "pep", "ccp"]
Voting = Literal["average", "majority", "unanimous", "threshold", "weighted", "bayesian", "rating"]
Amount = Annotated[float, Field(ge=0, le=1e100)]
# Or a long list of wrong entries would make an error for each, and fill the memory.
FAIL_FAST = Field(fail_fast=True)


class Options(BaseModel):
    """Refuses an unknown field, and names the nearest known one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """From a Python caller's arguments, which in a grid search are numpy's numbers."""
        plain = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in given.items()}
        try:
            return cls.model_validate(plain)
        except ValidationError as error:
            firsts = {fault["loc"][:1]: fault["msg"] for fault in error.errors()[::-1]}
            faults = (": ".join([*map(str, place), text.removesuffix(".")]) for place, text in firsts.items())
            raise OptionError(". ".join(faults).replace("Value error, ", "") + ".") from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                [nearest] = get_close_matches(str(name)[:80], cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"Unknown field {name!r:.80}. The nearest known one is {nearest!r}.")
        return given
