"""The source and target vocabularies of a corpus or a model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from nmtx.errors import NmtxError
from nmtx.system.files import write_atomically
from nmtx.system.folders import installed_path
from nmtx.text.subwords import Subwords

SUBWORD_FILES = ("source.spm", "target.spm")


@dataclass(frozen=True)
class Vocabularies:
    source: Subwords
    target: Subwords

    subwords: ClassVar[type[Subwords]] = Subwords

    @property
    def shared(self) -> bool:
        return self.source == self.target

    def digest(self) -> str:
        return hashlib.sha256(self.source.proto + self.target.proto).hexdigest()

    def encode_source(self, texts: Sequence[str]) -> list[list[int]]:
        """What the encoder reads."""
        return self.source.encode(texts)

    def language_tags(self) -> list[str]:
        """A multilingual model is told its target language by a leading tag, such as `>>fra<<`."""
        return []

    def split_language_tag(self, text: str) -> tuple[str, str]:
        return "", text

    def write(self, folder: Path) -> None:
        for name, subwords in zip(SUBWORD_FILES, (self.source, self.target), strict=True):
            write_atomically(folder / name, subwords.proto)

    @classmethod
    def read(cls, folder: Path, sizes: tuple[int, int], fix: str) -> Self:
        sides = []
        for name, size in zip(SUBWORD_FILES, sizes, strict=True):
            try:
                sides.append(cls.subwords(installed_path(folder, name).read_bytes()))
            except (RuntimeError, ValueError, FileNotFoundError):
                raise NmtxError(f"{folder / name} is missing or damaged.", fix) from None
            if len(sides[-1]) != size:
                raise NmtxError(f"{folder / name} is damaged, or belongs to another model.", fix)
        return cls(*sides)
