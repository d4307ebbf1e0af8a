"""The sizes past which the engine refuses a job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pydantic import BaseModel, Field

from engine.errors import LimitError


class Limits(BaseModel):
    max_body_bytes: int = Field(default=512 * 2**20, ge=1, description="A body, also once it is unpacked.")
    max_cells: int = Field(default=100_000_000, ge=1, description="Rows times columns in one table.")
    max_json_depth: int = Field(default=32, ge=4, le=128, description="Nesting of JSON's arrays and objects.")
    max_columns: int = Field(default=20_000, ge=1, le=65_535, description="Columns in a table.")
    max_classes: int = Field(default=1_000, ge=2, description="Classes in a target.")
    max_trees: int = Field(default=5_000, ge=1, description="Trees or curves in a model.")
    max_training_bytes: int = Field(
        default=8 * 2**30, ge=1, description="Estimated memory of one training run."
    )
    max_explain_steps: int = Field(
        default=100_000_000_000, ge=1, description="Rows times the model's nodes, in one `explain` request."
    )
    max_answer_cells: int = Field(
        default=100_000_000, ge=1, description="Rows times the numbers given for each, in one answer."
    )


DEFAULT_LIMITS = Limits()
_reserve = ContextVar[Callable[[int], None] | None]("reserve", default=None)


@contextmanager
def reserving(reserve: Callable[[int], None]) -> Iterator[None]:
    """Within the block, training tells `reserve` each estimate of its memory. It may wait, or raise."""
    token = _reserve.set(reserve)
    try:
        yield
    finally:
        _reserve.reset(token)


def check_limit(limits: Limits, name: str, found: int, what: str) -> None:
    """Refuse `found` of `what` (such as "columns") when it is past the limit called `name`."""
    limit = getattr(limits, name)
    if found > limit:
        raise LimitError(f"This needs {found:,} {what}, but the limit {name} is {limit:,}.")
    if name == "max_training_bytes" and (reserve := _reserve.get()):
        reserve(found)
