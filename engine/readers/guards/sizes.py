"""The sizes past which a body is refused."""

from engine.errors import BodyTooLargeError, LimitError
from engine.limits import Limits, check_limit


def check_bytes(size: int, limits: Limits, what: str) -> None:
    if size > limits.max_body_bytes:
        raise BodyTooLargeError(f"{what} is larger than the limit max_body_bytes, {limits.max_body_bytes:,}.")


def check_cells(n_cells: int, limits: Limits) -> None:
    if n_cells > limits.max_cells:
        raise LimitError(f"The table has {n_cells:,} cells, but the limit max_cells is {limits.max_cells:,}.")


def check_shape(n_rows: int, n_columns: int, limits: Limits) -> None:
    check_limit(limits, "max_columns", n_columns, "columns")
    check_cells(n_rows * n_columns, limits)
