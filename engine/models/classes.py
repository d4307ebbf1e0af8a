"""Find the class that a caller names."""

from engine.arrays import Floats
from engine.data.parse.categories import written
from engine.errors import OptionError
from engine.options.common import Label


def find_class(classes: list[Label], name: Label, option: str) -> int:
    """A query sends every name as text."""
    names, text = list(map(written, classes)), written(name)
    for spelling in text, text.lower().removesuffix(".0"):  # Python writes True and 1.0
        if spelling in names:
            return names.index(spelling)
    raise OptionError(f"{option!r} names {name!r:.40}, but the classes are {names!r:.200}.")


def choose_positive(classes: list[Label] | None, named: Label | None, counts: Floats) -> int | None:
    """Of two classes the one that is named, or else the rarer, or else the second."""
    if classes is None or len(classes) != 2:
        if named is not None:
            raise OptionError(f"'positive' is for two classes, and the target has {len(classes or ())}.")
        return None
    return int(counts[1] <= counts[0]) if named is None else find_class(classes, named, "positive")
