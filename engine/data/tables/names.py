"""Column names: making them distinct, and finding them however they are typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from engine.data.wording import quote, some
from engine.errors import DataError

# Spaces, and what prints as nothing: NUL, DOS's end of file, the zero-width space and a byte-order mark.
PADDING = " \t\r\n\x00\x1a\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
# What parts words. Between digits it is more than that, and so is the minus of "CD4-".
_BETWEEN_WORDS = re.compile(r"(?<!\d)[ _.()\[\]]|[ _.()\[\]](?!\d)|(?<=\w)-(?=[^\W\d])")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(PADDING))


def fold(text: str) -> str:
    """What is left of a text without its case, padding and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text.strip(PADDING)).casefold().split())


def name_key(name: str) -> str:
    """The same for `bill_length_mm`, `Bill Length (mm)` and `billLengthMm`."""
    folded = fold(name)
    return _BETWEEN_WORDS.sub("", folded) or folded


def group_by(key: Callable[[str], str], names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def numbered_names(width: int) -> list[str]:
    return [f"x{index}" for index in range(width)]


class Header(NamedTuple):
    names: list[str]
    repeats: dict[str, str]  # the new name of a repeated column, and the name it came with


def distinct_names(given: Sequence[str]) -> Header:
    """Name empty and repeated columns as pandas does, so that its exports of the same file match."""
    taken = set(given)
    counts: dict[str, int] = {}
    header = Header([], {})
    for index, written in enumerate(given):
        name = stem = written or f"Unnamed: {index}"
        if stem in counts:
            while name in taken:
                counts[stem] += 1
                name = f"{stem}.{counts[stem]}"
            header.repeats[name] = stem
        counts.setdefault(stem, 0)
        taken.add(name)
        header.names.append(name)
    return header


def match_names(wanted: Sequence[str], names: Sequence[str], known: Iterable[str] = ()) -> list[int | None]:
    """Find each wanted name, exactly if possible. One of `known` never stands in for another name."""
    places = {name: index for index, name in enumerate(names)}
    if all(name in places for name in wanted):
        return [places[name] for name in wanted]
    claimed = {*wanted, *known}
    for key in fold, name_key:
        alike = group_by(key, (name for name in names if name not in claimed))
        unplaced = group_by(key, (name for name in dict.fromkeys(wanted) if name not in places))
        for spelling, seekers in unplaced.items():
            found = alike.get(spelling, [])
            if len(found) > 1:
                raise DataError(f"{quote(seekers[0])} could mean any of {some(found)}. Spell it exactly.")
            if found and len(seekers) == 1:
                places[seekers[0]] = places[found[0]]
                claimed.add(found[0])
    return [places.get(name) for name in wanted]


def nearest(name: str, names: Sequence[str], cutoff: float = 0.6) -> str | None:
    short = {fold(other[:80]): other for other in names[:2_000]}
    return next((short[match] for match in get_close_matches(fold(name[:80]), short, 1, cutoff)), None)


def describe_absence(
    name: str, names: Sequence[str], suspects: Sequence[str] | None = None, owner: str = "table"
) -> str:
    near = nearest(name, names if suspects is None else suspects)
    hint = f"The nearest is {quote(near)}." if near is not None else f"It has {some(names) or 'none'}."
    return f"The {owner} has no column {quote(name)}. {hint}"
