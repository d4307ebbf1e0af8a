"""Measures an old .xls workbook by opening it in a process of its own, under a memory cap.

The parser takes the file's word for what to allocate, and ends its process when that fails.
"""

import json
import subprocess
import sys

from engine.errors import DataError
from engine.limits import Limits
from engine.readers.guards.sizes import check_bytes, check_shape

_SPARE_BYTES = 2**28  # for Python itself
_MOST_SECONDS = 60
_MEASURE = """
import io, json, sys
from python_calamine import CalamineWorkbook

if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in book.sheet_names]
rows = (row for sheet in sheets if sheet.end for row in sheet.iter_rows())
size = sum(len(cell) for row in rows for cell in row if type(cell) is str)
print(json.dumps([[sheet.end for sheet in sheets if sheet.end], size]))
"""


def check_xls(body: bytes, limits: Limits) -> None:
    command = [sys.executable, "-P", "-c", _MEASURE, str(_SPARE_BYTES + 2 * limits.max_body_bytes)]
    try:
        trial = subprocess.run(command, input=body, capture_output=True, timeout=_MOST_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise DataError(
            "The file is an .xls workbook that is damaged or unpacks past max_body_bytes, a workbook with a "
            "password, or another Office file. Save the table as plain xlsx or CSV."
        ) from None
    ends, size = json.loads(trial.stdout)
    for last_row, last_column in ends:
        check_shape(last_row + 1, last_column + 1, limits)
    check_bytes(size, limits, "The workbook's text, cell by cell,")
