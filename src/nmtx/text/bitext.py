"""How a corpus or a model treats the text of its two languages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.files import write_atomically
from nmtx.schema import Strict
from nmtx.text.normalize import Normalizer
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import END, UNKNOWN

SUBWORD_FILES = ("source.spm", "target.spm")
_LANGUAGE_TAG = re.compile(r"\s*(>>[\w-]{1,30}<<)\s*")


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

    @property
    def published(self) -> bool:
        """Whether they came with a published model, which never learned our placeholders."""
        return self.source.published

    def encode_source(self, texts: Sequence[str]) -> list[list[int]]:
        """What the encoder reads. For a published model that is any language tag, the pieces, and the end token."""
        if not self.published:
            return self.source.encode(texts)
        parts = [self.split_language_tag(text) for text in texts]
        rows = self.source.encode([text for _, text in parts])
        return [[*self.source.ids([tag] if tag else []), *row, END] for (tag, _), row in zip(parts, rows, strict=True)]

    def language_tags(self) -> list[str]:
        return list(filter(_LANGUAGE_TAG.fullmatch, self.source.pieces)) if self.published else []

    def split_language_tag(self, text: str) -> tuple[str, str]:
        """A multilingual model is told its target language by a leading tag, such as `>>fra<<`."""
        if not self.published or not (match := _LANGUAGE_TAG.match(text)):
            return "", text
        if self.source.ids([match[1]]) == [UNKNOWN]:
            known = " ".join(self.language_tags())
            fix = f"use one of {known}" if known else "leave it out; this model has one target language."
            raise NmtxError(f"the model does not know the language tag {match[1]}.", fix)
        return match[1], text[match.end() :]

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
