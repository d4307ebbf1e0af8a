"""Rewrites the rarer layouts of dates and times into the usual ones. A month or quarter is its first day."""

import polars as pl

_YEAR = "((?:1[5-9]|2[01])[0-9]{2})"
_MONTH_NAME = "((?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_CLOCK = "([0-9]{1,2}:[0-9]{2}:[0-9]{2})"

# Each is applied to what those before it left.
TIME_LAYOUTS = {
    r"(^|[0-9],? +)([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})( ?[ap]m)?$": "${1}${2}:${3}:${4}${5}",  # 18.00.00
    r"([ap])\. ?m\.$": "${1}m",
    r"(^| )([0-9]{1,2}) ?([ap]m)$": "${1}${2}:00${3}",  # 6 pm
}
DATE_LAYOUTS = {
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}[.,]? +": "",
    r"([0-9])(?:st|nd|rd|th)\b(?: of)?": "${1}",
    rf"{_MONTH_NAME}\. ": "${1} ",
    rf"^{_MONTH_NAME} +([0-9]{{1,2}}) {_CLOCK}( \S+)? {_YEAR}$": "${1} ${2} ${5} ${3}${4}",  # C's ctime
    rf"^{_YEAR}([0-9]{{2}})([0-9]{{2}})($|[t _])": "${1}-${2}-${3}${4}",  # 20220131
    r"(-[0-9]{2})[t _]([0-9]{2})([0-9]{2})([0-9]{2})": "${1}t${2}:${3}:${4}",
    r"(-[0-9]{2})[t _]([0-9]{2})([0-9]{2})($|[-+z])": "${1}t${2}:${3}${4}",
    rf"^([0-9]{{1,2}}){_MONTH_NAME}([0-9]{{2,4}})": "${1}-${2}-${3}",  # SAS's 31JAN2022
    rf"([-/][0-9]{{2,4}}):{_CLOCK}": "${1} ${2}",
    rf"^{_YEAR}[-/m]([0-9]{{2}})$": "${1}-${2}-01",
    rf"^{_YEAR}(?:m([0-9])|[-/ ]{_MONTH_NAME})$": "${1}-${2}${3}-01",
    rf"^(?:([0-9]{{2}})[-/]|{_MONTH_NAME}[-/, ] ?){_YEAR}$": "${3}-${1}${2}-01",
    rf"^q([1-4])[-/ ]{_YEAR}$": "${2}q${1}",
    **{rf"^{_YEAR}[-/ ]?q{quarter}$": f"${{1}}-{3 * quarter - 2}-01" for quarter in range(1, 5)},
    r"(?:utc|gmt)([-+][0-9]{2}:?[0-9]{2})(?: \(.*\))?$": "${1}",
    **TIME_LAYOUTS,
}


def rewritten(text: pl.Series, usual: str, layouts: dict[str, str]) -> pl.Series:
    """In lower case. Cells that fit the `usual` pattern stay as they are."""
    text = text.str.to_lowercase()
    is_rare = ~text.str.contains(usual)
    if not is_rare.any():
        return text
    cell = pl.first()
    for layout, replacement in layouts.items():
        cell = cell.str.replace(layout, replacement)
    return text.scatter(is_rare.arg_true(), text.filter(is_rare).to_frame().select(cell).to_series())
