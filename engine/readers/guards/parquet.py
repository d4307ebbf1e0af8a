"""Measures a Parquet file from its footer and page headers, which polars does not show before it reads."""

from collections.abc import Iterator
from typing import Any

from engine.limits import Limits
from engine.readers.guards.sizes import check_bytes, check_cells, check_shape

# Field numbers, from the format's parquet.thrift.
_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_COLUMNS, _GROUP_ROWS = 1, 3
_CHUNK_METADATA = 3
_COLUMN_VALUES, _COLUMN_STORED_BYTES, _COLUMN_DATA_OFFSET, _COLUMN_DICTIONARY_OFFSET = 5, 7, 9, 11
_PAGE_BYTES, _PAGE_STORED_BYTES, _PAGE_DATA, _PAGE_DICTIONARY, _PAGE_DATA_V2 = 2, 3, 5, 7, 8
_PAGE_VALUES = 1

# Type codes of Thrift's compact protocol.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def check_parquet(body: bytes, limits: Limits) -> None:
    footer = _Thrift(body, len(body) - 8 - int.from_bytes(body[-8:-4], "little")).struct()
    groups = footer[_FILE_GROUPS]
    n_rows = max(_size(footer[_FILE_ROWS]), sum(_size(group[_GROUP_ROWS]) for group in groups))
    check_shape(n_rows, max((len(group[_GROUP_COLUMNS]) for group in groups), default=1), limits)
    chunks = [column[_CHUNK_METADATA] for group in groups for column in group[_GROUP_COLUMNS]]
    check_cells(sum(_size(chunk[_COLUMN_VALUES]) for chunk in chunks), limits)
    if sum(_size(chunk[_COLUMN_STORED_BYTES]) for chunk in chunks) > len(body):
        raise ValueError("The column chunks overlap.")
    n_bytes = n_values = 0
    for chunk in chunks:
        for page in _pages(body, chunk):
            n_bytes += _size(page[_PAGE_BYTES])
            n_values += sum(
                _size(page[kind][_PAGE_VALUES]) for kind in (_PAGE_DATA, _PAGE_DATA_V2) if kind in page
            )
            if (
                _PAGE_DICTIONARY in page
                and _size(page[_PAGE_DICTIONARY][_PAGE_VALUES]) > 8 * page[_PAGE_BYTES]
            ):
                raise ValueError("A dictionary has more entries than bits.")
            check_bytes(n_bytes, limits, "The Parquet file, once decompressed,")
            check_cells(n_values, limits)


def _pages(body: bytes, chunk: dict[int, Any]) -> Iterator[dict[int, Any]]:
    reader = _Thrift(body, chunk.get(_COLUMN_DICTIONARY_OFFSET) or chunk[_COLUMN_DATA_OFFSET])
    end = reader.at + chunk[_COLUMN_STORED_BYTES]
    while reader.at < end and chunk[_COLUMN_VALUES]:
        page = reader.struct()
        reader.at += _size(page[_PAGE_STORED_BYTES])
        yield page


def _size(value: Any) -> int:
    if not isinstance(value, int) or value < 0:
        raise ValueError("A size is not a count.")
    return value


class _Thrift:
    """Just enough of the compact protocol to get at whole numbers, lists and structs."""

    def __init__(self, data: bytes, at: int) -> None:
        self._data, self.at = data, _size(at)

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while head := self._byte():
            step, kind = head >> 4, head & 15
            number = number + step if step else self._value(_I16)
            fields[number] = None if _TRUE <= kind <= _FALSE else self._value(kind)
        return fields

    def _value(self, kind: int) -> Any:
        if _I16 <= kind <= _I64:
            zigzag = self._varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == _STRUCT:
            return self.struct()
        if kind in (_LIST, _SET):
            count, item = divmod(self._byte(), 16)
            count = self._varint() if count == 15 else count
            if count > len(self._data) - self.at:
                raise ValueError("A list is longer than the file.")
            return [self._value(item) for _ in range(count)]
        skipped = self._varint() if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
        self.at += skipped
        return None

    def _varint(self) -> int:
        value = shift = 0
        while (byte := self._byte()) > 127:
            value |= (byte & 127) << shift
            if (shift := shift + 7) > 63:
                raise ValueError("A number never ends.")
        return value | byte << shift

    def _byte(self) -> int:
        self.at += 1
        return self._data[self.at - 1]
