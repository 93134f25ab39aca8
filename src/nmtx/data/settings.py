"""What `prep` can be told."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from nmtx import limits
from nmtx.system.settings import Strict
from nmtx.text.language_codes import canonical

Pieces = Annotated[int, Field(ge=1, le=limits.VOCABULARY)]


class Files(Strict):
    """Two line-aligned files, or one table of pairs as `source` alone."""

    source: Path
    target: Path | None = None
    reverse: bool = False
    columns: tuple[str | int, ...] | None = None  # Of a table: the source's and the target's, by name or number.
    format: str | None = None  # By default, the suffix says.

    def __str__(self) -> str:
        return f"{self.source} and {self.target}" if self.target else str(self.source)


class WeightedFiles(Files):
    weight: Annotated[float, Field(gt=0, le=limits.CORPUS_WEIGHT)] = 1.0  # Passes over it in one epoch.


class SubwordSettings(Strict):
    source: Pieces | None = None
    target: Pieces | None = None
    shared: Pieces | None = None  # One vocabulary for both languages, as in the paper.


class DataSettings(Strict):
    corpora: tuple[WeightedFiles, ...] = ()
    valid: Files | None = None
    languages: str | None = None
    encoding: str = "utf-8"
    subwords: SubwordSettings = SubwordSettings()

    @field_validator("languages")
    @classmethod
    def _two_codes(cls, languages: str | None) -> str | None:
        if languages is None:
            return None
        code = r"([a-zA-Z]{2,8})(?:_[a-zA-Z]{2,4}|-Han[st]|-[A-Z]{2}(?=-|$))?"
        match = re.fullmatch(f"{code}[-, ]{code}", languages.strip())
        if not match:
            raise ValueError("should be two language codes, such as zh-en")
        return f"{canonical(match[1])}-{canonical(match[2])}"
