"""The starter model's corpora, their weights, and its two dev sets."""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from swaps import Pair, Swapper

from nmtx.data.settings import Files, WeightedFiles

# Passes in one epoch. The dictionary is in three bands, by word frequency.
WEIGHTS = {
    "tatoeba": 1.0,
    "tatoeba-full": 1.0,
    "jec-basic": 1.0,
    "massive": 0.5,
    "storybooks": 1.0,
    "mgsm": 1.0,
    "ud-pud": 1.0,
    "xquad": 1.0,
    "tico19": 0.7,
    "gnome-help": 1.0,
    "python-docs": 0.2,
    "common-words": 0.8,
    "rarer-words": 0.4,
    "rarest-words": 0.15,
    "swaps": 0.1,
}
_BANDS = {"common-words": slice(30_000), "rarer-words": slice(30_000, 70_000), "rarest-words": slice(70_000, None)}
_HELD_OUT = {
    "ud-pud": 150,
    "xquad": 120,
    "tico19": 40,
    "jec-basic": 100,
    "massive": 40,
    "storybooks": 30,
    "gnome-help": 20,
}
_SWAPS = 200_000
_NOT_FRAMES = ("python-docs", "massive")  # Their tone would be copied into every swap.
_SHOWPIECE = "爱编程"  # The README's first command must show learning, so no swap may spell it by chance.


def write_mix(data: Path, work: Path) -> tuple[list[WeightedFiles], Files]:
    """The corpora and the validation set, which is `work/dev-other` after Tatoeba's dev set."""
    dice = random.Random(1)
    corpora = {folder.name: read(folder / "train") for folder in sorted((data / "starter").iterdir())}
    corpora["tatoeba"] = read(data / "tatoeba" / "train")
    dictionary = corpora.pop("cedict")
    other: list[Pair] = []
    for name, size in _HELD_OUT.items():
        dice.shuffle(corpora[name])
        other, corpora[name] = other + corpora[name][:size], corpora[name][size:]
    valid = read(data / "tatoeba" / "dev") + other

    unseen = {_bare(text) for pair in valid + read(data / "tatoeba" / "test") for text in pair}

    def usable(pairs: Iterable[Pair]) -> Iterator[Pair]:
        return (pair for pair in pairs if unseen.isdisjoint(map(_bare, pair)) and _SHOWPIECE not in pair[0])

    corpora = {name: list(usable(pairs)) for name, pairs in corpora.items()}
    swapper = Swapper(dictionary, [target for pairs in corpora.values() for _, target in pairs])
    frames = [pair for name, pairs in corpora.items() if name not in _NOT_FRAMES for pair in pairs]
    corpora["swaps"] = list(islice(usable(swapper.pairs(frames, dice)), _SWAPS))
    corpora |= {name: list(usable(dictionary[band])) for name, band in _BANDS.items()}

    _write(work / "dev-other", other)
    mix = [
        WeightedFiles(**_write(work / name, corpora[name]).model_dump(), weight=weight)
        for name, weight in WEIGHTS.items()
    ]
    return mix, _write(work / "valid", valid)


def read(stem: Path) -> list[Pair]:
    sides = (stem.with_suffix(suffix).read_text(encoding="utf-8").splitlines() for suffix in (".zh", ".en"))
    return list(zip(*sides, strict=True))


def _write(stem: Path, pairs: list[Pair]) -> Files:
    files = Files(source=stem.with_suffix(".zh"), target=stem.with_suffix(".en"))
    for path, side in zip((files.source, files.target), zip(*pairs, strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in side), encoding="utf-8")
    return files


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
