"""Files that are not read, told by how they start, so that the refusal can say what they are."""

import re

from engine.errors import DataError

_KINDS = {
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP|BM....\x00{4}",
    "HTML or XML": rb"(?:\xef\xbb\xbf)?\s*<(?i:\?xml|!doctype|html|table|svg)",
    "an RTF document": rb"\{\\rtf",
    "an ARFF file": rb"(?:\xef\xbb\xbf)?(?:\s*+%[^\n]*+)*+\s*+@(?i:relation)\s",
    "an SQLite database": rb"SQLite format 3\x00",
    "a DuckDB database": rb".{8}DUCK.\x00",
    "an R data file": rb"RD[XA][23]\n|X\n\x00\x00\x00",
    "an SPSS file": rb"\$FL[23]@",
    "a Stata file": rb"<stata_dta>",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an HDF5 file": rb"\x89HDF",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\x00-\x08\x11]",
    "a Feather file of version 1": rb"FEA1\x00",
    "a tar archive": rb".{257}ustar[\x00 ]",
    "compressed with neither gzip nor zip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
}
_NAMES = list(_KINDS)
_ANY = re.compile(b"|".join(b"(%b)" % start for start in _KINDS.values()), re.DOTALL)


def refuse_foreign(body: bytes) -> None:
    if found := _ANY.match(body, 0, 2**16):
        kind = _NAMES[(found.lastindex or 1) - 1]
        raise DataError(
            f"This is {kind}, which is not read. Send the table as CSV, JSON, Parquet, Arrow or xlsx."
        )
