"""The one progress bar, for a terminal or a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_QUIET_SECONDS = 1
_LAYOUT = "{desc} {percentage:3.0f}% {bar} {elapsed}<{remaining}"


@contextmanager
def progress_bar(title: str, shown: bool | None) -> Iterator[Callable[[float], object]]:
    """Gives a function that takes the share done. By default only a person sees the bar, after a second."""
    if shown is None:
        shown = sys.stderr.isatty() or "ipykernel" in sys.modules
    with tqdm(
        desc=title,
        total=1,
        disable=not shown,
        delay=_QUIET_SECONDS,
        leave=False,
        miniters=0,
        smoothing=0,
        bar_format=_LAYOUT,
    ) as bar:
        yield lambda share: bar.update(min(share, 1) - bar.n)
