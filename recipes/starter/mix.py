"""The starter models' corpora, their weights, and their two dev sets."""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from swaps import Pair, Swapper

from nmtx.data.settings import Files, WeightedFiles

# Passes in one epoch. The dictionary is in three bands, by word frequency.
WEIGHTS = {
    "tatoeba": 1.5,
    "tatoeba-full": 1.5,
    "hsk-sentences": 2.0,
    "xstorycloze": 1.5,
    "jec-basic": 1.0,
    "storybooks": 1.5,
    "mgsm": 1.5,
    "xpersona": 1.0,
    "massive": 0.5,
    "crosswoz": 0.7,
    "multiwoz": 0.25,
    "hanzigraph": 1.0,
    "gpt4-wordbook": 1.3,
    "ud-pud": 2.0,
    "xquad": 2.0,
    "un-corpus": 0.8,
    "mlqe-pe": 1.0,
    "tico19": 0.8,
    "plurality": 0.8,
    "opensource-guide": 1.0,
    "cataclysm-dda": 0.6,
    "gnome-help": 1.5,
    "python-docs": 0.25,
    "common-words": 0.8,
    "rarer-words": 0.3,
    "rarest-words": 0.1,
    "swaps": 0.1,
}
# No model should learn to write their Chinese: it is machine-translated, or has rare words for common ones.
_POOR_CHINESE = ("multiwoz", "mlqe-pe", "xpersona", "rarer-words", "rarest-words", "swaps")
_BANDS = {"common-words": slice(30_000), "rarer-words": slice(30_000, 70_000), "rarest-words": slice(70_000, None)}
_HELD_OUT = {  # People wrote and translated all of these.
    "ud-pud": 150,
    "xquad": 120,
    "tico19": 40,
    "jec-basic": 100,
    "massive": 40,
    "storybooks": 30,
    "gnome-help": 20,
    "xstorycloze": 150,
    "un-corpus": 50,
    "cataclysm-dda": 50,
    "opensource-guide": 30,
    "plurality": 20,
}
_CHINESE_MARKS = dict(zip(".?!,;:", "。？！，；：", strict=True))
_ENGLISH_MARK = re.compile(r"(?<=[\u4e00-\u9fff])([?!,;:]|\.$) ?")
_SWAPS = 200_000
_NOT_FRAMES = ("python-docs", "massive", "multiwoz", "crosswoz")  # Their tone would be copied into every swap.
_SHOWPIECE = "爱编程"  # The README's first command must show learning, so no swap may spell it by chance.


def write_mix(data: Path, work: Path, into_chinese: bool = False) -> tuple[list[WeightedFiles], Files]:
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
    if not into_chinese:
        swapper = Swapper(dictionary, [target for pairs in corpora.values() for _, target in pairs])
        frames = [pair for name, pairs in corpora.items() if name not in _NOT_FRAMES for pair in pairs]
        corpora["swaps"] = list(islice(usable(swapper.pairs(frames, dice)), _SWAPS))
    corpora |= {name: list(usable(dictionary[band])) for name, band in _BANDS.items()}
    if into_chinese:
        corpora = {name: each if name in _BANDS else list(map(_punctuated, each)) for name, each in corpora.items()}
        commonest = {english: chinese for chinese, english in reversed(corpora["common-words"])}
        corpora["common-words"] = [(chinese, english) for english, chinese in commonest.items()]

    _write(work / "dev-other", other, into_chinese)
    mix = [
        WeightedFiles(**_write(work / name, corpora[name], into_chinese).model_dump(), weight=weight)
        for name, weight in WEIGHTS.items()
        if not (into_chinese and name in _POOR_CHINESE)
    ]
    return mix, _write(work / "valid", valid, into_chinese)


def read(stem: Path) -> list[Pair]:
    sides = (stem.with_suffix(suffix).read_text(encoding="utf-8").splitlines() for suffix in (".zh", ".en"))
    return list(zip(*sides, strict=True))


def _write(stem: Path, pairs: list[Pair], into_chinese: bool) -> Files:
    chinese, english = stem.with_suffix(".zh"), stem.with_suffix(".en")
    for path, side in zip((chinese, english), zip(*pairs, strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in side), encoding="utf-8")
    return Files(source=english, target=chinese) if into_chinese else Files(source=chinese, target=english)


def _punctuated(pair: Pair) -> Pair:
    """Many Chinese lines lack their final stop, or have English marks."""
    chinese, english = pair
    if chinese[-1].isalnum() and english[-1] in ".?!":
        chinese += _CHINESE_MARKS[english[-1]]
    return _ENGLISH_MARK.sub(lambda found: _CHINESE_MARKS[found[1]], chinese), english


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
