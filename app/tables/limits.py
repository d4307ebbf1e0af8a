"""The sizes past which a body is refused."""

from pydantic import BaseModel, Field

from engine.errors import LimitError
from engine.limits import Limits, check_limit


class TableLimits(BaseModel):
    max_body_bytes: int = Field(
        default=512 * 2**20, ge=1, description="A body, also after gzip and inside xlsx, Parquet and Arrow."
    )
    max_cells: int = Field(default=100_000_000, ge=1, description="Rows times columns in one table.")
    max_json_depth: int = Field(default=32, ge=4, le=128, description="Nesting of JSON's arrays and objects.")


class BodyTooLargeError(LimitError):
    """The body is past `max_body_bytes`, as sent or once unpacked."""


def check_bytes(size: int, limits: TableLimits, what: str) -> None:
    if size > limits.max_body_bytes:
        raise BodyTooLargeError(f"{what} is larger than the limit max_body_bytes, {limits.max_body_bytes:,}.")


def check_cells(n_cells: int, limits: TableLimits) -> None:
    if n_cells > limits.max_cells:
        raise LimitError(f"The table has {n_cells:,} cells, but the limit max_cells is {limits.max_cells:,}.")


def check_shape(n_rows: int, n_columns: int, limits: TableLimits) -> None:
    # The service's settings hold the engine's limits as well.
    check_limit(limits if isinstance(limits, Limits) else Limits(), "max_columns", n_columns, "columns")
    check_cells(n_rows * n_columns, limits)
