"""The four things that the store asks of a place for files."""

from typing import BinaryIO, Protocol

AWAY = "The storage of the model files does not answer. Try again shortly."


class Storage(Protocol):
    """Raises `OutageError` while the whole place is away, and `OSError` for a fault of one file."""

    def write(self, key: str, content: bytes) -> None:
        """The bytes survive a crash once this returns."""

    def open(self, key: str) -> BinaryIO: ...

    def stamp(self, key: str) -> object:
        """Changes whenever the file does."""

    def delete(self, key: str) -> None:
        """A missing file is no error."""
