"""What a user may write on a model's card."""

from typing import Annotated

from pydantic import Field, StringConstraints

# PostgreSQL cannot store a null character.
Description = Annotated[str, StringConstraints(max_length=2_000, pattern=r"^[^\x00]*$")]
_TagName = Annotated[str, StringConstraints(min_length=1, max_length=64, pattern=r"^[^\x00]*$")]
_TagText = Annotated[str, StringConstraints(max_length=256, pattern=r"^[^\x00]*$")]
Tags = Annotated[dict[_TagName, _TagText], Field(max_length=50)]
