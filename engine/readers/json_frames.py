"""The JSON that data frames write, other than a list of rows."""

from typing import Any


def as_envelope(document: dict[str, Any]) -> dict[str, Any] | None:
    """The same table with `rows`, or None if this is none of pandas' orients, nor a list for each column."""
    if "rows" in document or not document:
        return None
    data, values = document.get("data"), list(document.values())
    if isinstance(data, list) and all(
        isinstance(row, list | dict) for row in data[:1]
    ):  # "split" and "table"
        fields = {name: value for name, value in document.items() if name not in ("data", "index", "schema")}
        return fields | {"rows": data}
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return {"columns": list(document), "rows": list(zip(*values, strict=True))}
    if not all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return None
    if all(map(str.isdecimal, document)) and not all(map(str.isdecimal, values[0])):  # "index"
        return {"rows": values}
    return {"columns": list(document), "rows": [[value[key] for value in values] for key in values[0]]}
