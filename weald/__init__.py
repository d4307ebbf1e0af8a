"""Random forests for tables: in this process, through a service, or from the command line.

Names are imported when they are first used, so that a program with only a client never loads the engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine import __version__ as __version__
    from engine.errors import ConversionError, DataError, LimitError, ModelFileError, OptionError, WealdError
    from weald.client import Client, ServiceError
    from weald.model import Model, TableWarning, convert, load
    from weald.training import train

__all__ = [
    "Client",
    "ConversionError",
    "DataError",
    "LimitError",
    "Model",
    "ModelFileError",
    "OptionError",
    "ServiceError",
    "TableWarning",
    "WealdError",
    "convert",
    "load",
    "train",
]
_HOMES = {
    "weald.client": ("Client", "ServiceError"),
    "weald.model": ("Model", "TableWarning", "convert", "load"),
    "weald.training": ("train",),
    "engine": ("__version__",),
    "engine.errors": tuple(name for name in __all__ if name.endswith("Error")),  # all the others
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'weald' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
