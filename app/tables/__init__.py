"""From a request's bytes to a table, and from columns to CSV."""

from app.tables.compression import decompress
from app.tables.json_body import parse_json
from app.tables.limits import BodyTooLargeError, TableLimits
from app.tables.upload import Upload, read_body
from app.tables.writing import write_csv

__all__ = ["BodyTooLargeError", "TableLimits", "Upload", "decompress", "parse_json", "read_body", "write_csv"]
