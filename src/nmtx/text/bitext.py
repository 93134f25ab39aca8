"""How a corpus or a model treats the text of its two languages."""

from dataclasses import dataclass
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.files import write_atomically
from nmtx.schema import Strict
from nmtx.text.normalize import Normalizer
from nmtx.text.subwords import Subwords

SUBWORD_FILES = ("source.spm", "target.spm")


class Languages(Strict):
    source: Normalizer
    target: Normalizer

    def __str__(self) -> str:
        return f"{self.source.language}-{self.target.language}"


@dataclass(frozen=True)
class Vocabularies:
    source: Subwords
    target: Subwords

    @property
    def shared(self) -> bool:
        return self.source == self.target

    def write(self, folder: Path) -> None:
        for name, subwords in zip(SUBWORD_FILES, (self.source, self.target), strict=True):
            write_atomically(folder / name, subwords.proto)

    @classmethod
    def read(cls, folder: Path, sizes: tuple[int, int], fix: str) -> "Vocabularies":
        sides = []
        for name, size in zip(SUBWORD_FILES, sizes, strict=True):
            try:
                sides.append(Subwords((folder / name).read_bytes()))
            except (RuntimeError, ValueError, FileNotFoundError):
                raise NmtxError(f"{folder / name} is missing or damaged.", fix) from None
            if len(sides[-1]) != size:
                raise NmtxError(f"{folder / name} is damaged, or belongs to another model.", fix)
        return cls(*sides)
