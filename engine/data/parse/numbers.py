"""Reads cells as numbers, however they are dressed."""

import numpy as np
import polars as pl

from engine.arrays import Floats
from engine.data.parse.style import Parsed, Style
from engine.data.tables.cells import NO_ROWS, Cells, Factors, factorize
from engine.data.tables.names import PADDING
from engine.data.tables.read_options import Mark
from engine.data.wording import quote

CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_PLAIN_FORMS = {
    **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2212\u2013", "-"),
    "\u2019": "'",
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789+-.,%"},  # full-width forms
}
_MAY_BE_DRESSED = rf"^\P{{L}}*{CURRENCY}?\P{{L}}*[eE]?\P{{L}}*{CURRENCY}?\P{{L}}*$"
_LONG_COLUMN = 2_000
_CODE = r"^\s*0[0-9]+\s*$"


def number_pattern(mark: Mark) -> str:
    """A bare number with this decimal mark, its thousands grouped in the Western or the Indian way."""
    gap, point = ("[, ']", r"\.") if mark == "." else ("[. ']", ",")
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+{indian})"
    return rf"^[+-]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+){_EXPONENT}$"


def undress(text: pl.Expr) -> pl.Expr:
    """Take off padding and currency and percent signs, and put an accountant's minus in front."""
    return (
        text.str.replace_many(_PLAIN_FORMS)
        .str.strip_chars(PADDING)
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"^([^-]*[0-9])-$", "-${1}")
        .str.replace(rf"^([+-]?) ?{CURRENCY} ?", "${1}")
        .str.replace(rf" ?(?:{CURRENCY}|%)$", "")
    )


def read_numbers(cells: Cells, style: Style, *, booleans: bool = False) -> Parsed:
    first, *others = (_read_part(cells, at, style, booleans) for at in range(len(cells.parts)))
    values, stray = first
    for other in others:
        values, stray = np.fmin(values, other.values), np.union1d(stray, other.stray)
    if style.missing_numbers:
        values = np.where(np.isin(values, style.missing_numbers), np.nan, values)
    return Parsed(values, stray)


def require_numbers(cells: Cells, parsed: Parsed, remedy: str = "", claim: str = "is numeric") -> Floats:
    """The column's values, unless any is text or infinite."""
    if len(parsed.stray):
        if any(mark in str(cells[parsed.stray[0]]) for mark in ".,"):
            remedy += " If the decimal mark was misjudged, set `decimal`."
        remedy = f"Send a number or null, or list the value in `missing_values`.{remedy}"
        raise cells.error(parsed.stray, claim, remedy)
    refuse_infinities(cells, parsed.values)
    return parsed.values


def refuse_infinities(cells: Cells, values: Floats) -> None:
    if (infinite := np.isinf(values)).any():
        raise cells.error(np.flatnonzero(infinite), "must be finite", "Send a finite number, or null.")


def holds_codes(cells: Cells, parsed: Parsed) -> bool:
    """Whether leading zeros show that the digits are names, as in the postcode 02134."""
    # The pattern is slow, so two quick tests go first. They keep all that it can match.
    if (text := cells.text) is None or not (is_whole := parsed.values == np.floor(parsed.values)).any():
        return False
    suspects = text if is_whole.all() else text.gather(np.flatnonzero(is_whole))
    if len(suspects) > _LONG_COLUMN:
        suspects = suspects.filter(suspects < "1").unique()
    return bool(suspects.str.contains(_CODE).any())


def _read_part(cells: Cells, at: int, style: Style, booleans: bool) -> Parsed:
    part = cells.parts[at]
    if part.dtype == pl.Boolean and not booleans:
        return Parsed(np.full(len(part), np.nan), np.flatnonzero(part.is_not_null().to_numpy()))
    if part.dtype != pl.String:
        return Parsed(part.cast(pl.Float64).to_numpy(), NO_ROWS)
    if len(part) > _LONG_COLUMN and _cast(part.slice(0, 100), style.decimal).null_count() == 100:
        return _read_distinct(cells.name, cells.factors[at], style, booleans)
    plain = _cast(part, style.decimal)
    if plain.null_count() == part.null_count():
        return Parsed(plain.to_numpy(), NO_ROWS)
    failed = plain.is_null() & part.is_not_null()
    rows, values = np.flatnonzero(failed.to_numpy()), plain.to_numpy(writable=True)
    values[rows], stray = _read_distinct(cells.name, factorize(part.filter(failed)), style, booleans)
    return Parsed(values, rows[stray])


def _cast(text: pl.Series, mark: Mark) -> pl.Series:
    """Plain numbers only. Swapping the marks takes "2,5" and leaves "2.500" to the full rules."""
    swapped = text if mark == "." else text.str.replace_many([",", "."], [".", ","])
    return swapped.cast(pl.Float64, strict=False)


def _read_distinct(name: str, factors: Factors, style: Style, booleans: bool) -> Parsed:
    uniques = factors.uniques
    numbers = _cast(uniques, style.decimal).to_numpy(writable=True)
    chosen = np.isnan(numbers) & (booleans or uniques.str.contains(_MAY_BE_DRESSED).to_numpy())
    if chosen.any():
        numbers[chosen] = _read_dressed(uniques.filter(chosen), style.decimal, booleans)
        _note_signs(name, uniques.filter(chosen & ~np.isnan(numbers)), style)
    return Parsed.spread(numbers, style.is_missing(name, uniques), factors.codes)


def _read_dressed(text: pl.Series, mark: Mark, booleans: bool) -> Floats:
    cell, bare = pl.col("cell"), pl.col("bare")
    digits = bare.str.replace_all("[, ']" if mark == "." else "[. ']", "").str.replace(",", ".", literal=True)
    # Moving the point in the text gives exactly the float that 0.123 is, where 12.3 / 100 does not.
    scaled = pl.when(cell.str.contains("[%\uff05]")).then(digits + "e-2").otherwise(digits)
    number = pl.when(bare.str.contains(number_pattern(mark))).then(scaled.cast(pl.Float64, strict=False))
    truth = bare.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None)
    frame = text.to_frame("cell").with_columns(bare=undress(cell))
    return frame.select(number.otherwise(truth if booleans else None)).to_series().to_numpy()


def _note_signs(name: str, dressed: pl.Series, style: Style) -> None:
    if dressed.is_empty():
        return
    signs = sorted(dressed.str.extract(rf"({CURRENCY}|%)").drop_nulls().unique())
    if "%" in signs:
        style.warnings.append(f"Percentages in column {quote(name)} were read as fractions: 12% is 0.12.")
    if len(signs) > 1:
        style.warnings.append(f"Column {quote(name)} mixes {' and '.join(signs[:5])}; nothing was converted.")
