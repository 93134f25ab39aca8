"""The prepared corpus: token ids on disk, mapped into memory rather than loaded."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import reduce
from operator import add
from pathlib import Path
from typing import Literal

import numpy as np

from nmtx.data.chunks import Chunk
from nmtx.errors import NmtxError
from nmtx.families import FamilyByName, from_format_1
from nmtx.system.arrays import Ints, Ragged
from nmtx.system.folders import Layout, installed_path
from nmtx.system.settings import Strict, read_versioned
from nmtx.text.normalize import Languages
from nmtx.text.vocabularies import SUBWORD_FILES

FORMAT = 2
MANIFEST, REPORT, VALID = "corpus.yaml", "report.txt", "valid.txt"
_SIDES = ("source", "target")
_TOKEN, _OFFSET = "<u4", "<i8"
_ARRAYS = tuple(f"{side}.{part}" for side in _SIDES for part in ("tokens", "offsets"))
LAYOUT = Layout(
    "a prepared corpus",
    (*_ARRAYS, *SUBWORD_FILES, VALID, REPORT, MANIFEST),
    MANIFEST,
    frozenset({"format", "fingerprint"}),
)
_STRETCH_PAIRS = 250_000
_FIX = "prepare the corpus again, with `--overwrite`."


class Part(Strict):
    """The pairs that came from one input."""

    name: str
    pairs: int
    source_tokens: int
    target_tokens: int
    weight: float


class Manifest(Strict):
    format: Literal[2] = 2
    fingerprint: str  # Of the input text and of every setting that shaped the corpus.
    family: FamilyByName
    languages: Languages
    source_vocabulary: int
    target_vocabulary: int
    long_source: int  # In pieces. One sentence in a thousand is longer.
    parts: list[Part]
    valid_pairs: int

    @property
    def pairs(self) -> int:
        return sum(part.pairs for part in self.parts)

    @property
    def tokens(self) -> int:
        """Target tokens, with each sentence's end."""
        return sum(part.target_tokens + part.pairs for part in self.parts)

    @property
    def epoch_tokens(self) -> float:
        """As `tokens`, but with each part weighted."""
        return sum(part.weight * (part.target_tokens + part.pairs) for part in self.parts)


class Corpus:
    def __init__(self, folder: Path) -> None:
        if not installed_path(folder, MANIFEST).is_file():
            raise NmtxError(
                f"{folder} is a folder, but not a prepared corpus: it has no {MANIFEST}.",
                "give two text files, one TSV file, or a folder made by `nmtx prep`.",
            )
        values = from_format_1(read_versioned(installed_path(folder, MANIFEST), FORMAT, _FIX))
        self.folder = folder
        self.manifest = manifest = Manifest.checked(values, str(folder / MANIFEST), _FIX)
        sizes = manifest.source_vocabulary, manifest.target_vocabulary
        self.vocabularies = manifest.family.vocabularies.read(folder, sizes, _FIX)
        for side in _SIDES:
            self._map(side)  # So that a cut file shows now.
        try:
            self.valid = Chunk(installed_path(folder, VALID)).read()
        except (ValueError, FileNotFoundError):
            self.valid = []
        if len(self.valid) != manifest.valid_pairs:
            raise NmtxError(f"{folder / VALID} is missing or damaged.", _FIX)

    @property
    def source(self) -> Ragged:
        return self._map("source")

    @property
    def target(self) -> Ragged:
        return self._map("target")

    def read(self, rows: Ints) -> tuple[Ragged, Ragged]:
        """Copies of some pairs. Each stretch is mapped and let go in turn, so little is ever resident."""
        order = np.argsort(rows, kind="stable")
        stretches = np.split(rows[order], np.flatnonzero(np.diff(rows[order] // _STRETCH_PAIRS)) + 1)
        source, target = (reduce(add, (self._map(side).take(each) for each in stretches)) for side in _SIDES)
        places = np.argsort(order)
        return source.take(places), target.take(places)

    def _map(self, side: str) -> Ragged:
        arrays, tokens = [], sum(getattr(part, f"{side}_tokens") for part in self.manifest.parts)
        for part, dtype, count in [("tokens", _TOKEN, tokens), ("offsets", _OFFSET, self.manifest.pairs + 1)]:
            path = installed_path(self.folder, f"{side}.{part}")
            if not path.is_file() or path.stat().st_size != count * np.dtype(dtype).itemsize:
                raise NmtxError(f"{path} is missing or damaged.", _FIX)
            arrays.append(np.asarray(np.memmap(path, dtype, mode="r")))
        return Ragged(*arrays)


def write_tokens(folder: Path, blocks: Iterable[tuple[Ragged, Ragged]]) -> None:
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("wb")) for name in _ARRAYS]
        written = [0, 0]
        for offsets in files[1::2]:
            offsets.write(np.zeros(1, _OFFSET).tobytes())
        for block in blocks:
            for side, rows in enumerate(block):
                files[2 * side].write(rows.values.astype(_TOKEN).tobytes())
                files[2 * side + 1].write((rows.offsets[1:] + written[side]).astype(_OFFSET).tobytes())
                written[side] += len(rows.values)
