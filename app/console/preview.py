"""A table's columns and first cells, as the one reader sees them."""

from pydantic import BaseModel, Field

from app.http.body import read_submission
from app.http.request import RawRequest
from engine import ReadOptions, Table, rows_to_learn_from, written
from engine.errors import DataError

_ROWS_SHOWN, _LONGEST_CELL = 5, 100


class PreviewFields(ReadOptions):
    target: str | None = Field(default=None, description="A column's name, which helps to find the header.")


class PreviewColumn(BaseModel):
    name: str
    cells: list[str] = Field(description="The first five, as text. Empty if the column cannot be read.")


class Preview(BaseModel):
    n_rows: int = Field(description="Less blank rows, units, totals and notes.")
    columns: list[PreviewColumn]
    sheets: list[str] = Field(description="A workbook's visible sheets, any of which `sheet` may name.")
    warnings: list[str]


def read_preview(raw: RawRequest, body: bytes) -> Preview:
    submission = read_submission(raw, body, PreviewFields)
    fields = submission.fields
    whole = submission.upload.table(fields, [fields.target] if fields.target else [])
    table, sheets = rows_to_learn_from(whole.remembering()), list(whole.sheet.choices if whole.sheet else ())
    columns = [
        PreviewColumn(name=name, cells=_first_cells(table, index)) for index, name in enumerate(table.names)
    ]
    return Preview(n_rows=table.n_rows, columns=columns, sheets=sheets, warnings=list(table.warnings))


def _first_cells(table: Table, index: int) -> list[str]:
    try:
        cells = table.cells(index)
    except DataError:  # such as nested values: the caller needs the name, to leave the column out
        return []
    return [written(cells[row])[:_LONGEST_CELL] for row in range(min(len(cells), _ROWS_SHOWN))]
