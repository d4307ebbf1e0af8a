"""From a file's bytes to a table, and from columns to CSV."""

from engine.readers.compression import decompress
from engine.readers.csv.writer import write_csv
from engine.readers.files import read_blocks, read_file
from engine.readers.json_text import parse_json
from engine.readers.upload import Upload, read_body

__all__ = ["Upload", "decompress", "parse_json", "read_blocks", "read_body", "read_file", "write_csv"]
