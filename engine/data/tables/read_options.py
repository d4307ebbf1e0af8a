"""What a caller can say about a table to settle what is ambiguous in it."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from engine.options import Options

Mark = Literal[".", ","]
Spelling = Annotated[str, Field(max_length=100)]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}


class ReadOptions(Options):
    encoding: str | None = Field(
        default=None,
        max_length=40,
        description="A text file's encoding, such as `cp1251`. UTF-8, UTF-16 and Windows-1252 need none.",
    )
    delimiter: str | None = Field(
        default=None,
        pattern=r"^[\t !#-/:-@\[-`{-~]$",
        description="One character, or `tab`. Comma, semicolon, tab and bar need none.",
    )
    decimal: Mark | None = Field(default=None, description="The decimal mark of numbers written as text.")
    date_format: Spelling | None = Field(default=None, description="A strftime pattern, such as `%d/%m/%Y`.")
    missing_values: list[Spelling] | None = Field(
        default=None,
        max_length=100,
        description="Cells that mean 'unknown', such as `-999`. With this, `NA` in a text column stays text.",
    )
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="The row of a file that names the columns, counting from 1, or 0 if none does.",
    )
    sheet: Spelling | None = Field(
        default=None, description="A workbook's sheet: its name, or its number counting from 1."
    )

    @field_validator("delimiter", mode="before")
    @classmethod
    def _read_delimiter_name(cls, given: Any) -> Any:
        return _DELIMITER_NAMES.get(given, given) if isinstance(given, str) else given

    @field_validator("missing_values", "sheet", mode="before")
    @classmethod
    def _take_numbers_as_text(cls, given: Any) -> Any:
        def as_text(value: Any) -> Any:
            return str(value) if type(value) in (int, float) else value

        return [as_text(value) for value in given] if isinstance(given, list) else as_text(given)


DEFAULT_READ_OPTIONS = ReadOptions()
