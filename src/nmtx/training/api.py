"""`nmtx.train`. The command calls it too."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmtx.formats.corpora import Pair
from nmtx.store.layouts import DEFAULT_FOLDER
from nmtx.system.display import Display
from nmtx.system.gpu import Device
from nmtx.training import run
from nmtx.training.run_folder import RunFolder
from nmtx.training.settings import Preset, Settings

if TYPE_CHECKING:
    from nmtx.translate.translator import Translator

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class TrainedModel:
    path: Path
    bleu: float  # On the validation pairs, with greedy search.
    steps: int
    epochs: float
    seconds: float

    def __fspath__(self) -> str:
        return str(self.path)

    def translator(self, **options: Any) -> "Translator":
        from nmtx.translate.translator import Translator

        return Translator(self.path, **options)


def train(
    source: FilePath | None = None,
    target: FilePath | None = None,
    *,
    pairs: Iterable[tuple[str, str]] | None = None,
    output: FilePath = DEFAULT_FOLDER,
    time: str | None = None,
    epochs: float | None = None,
    steps: int | None = None,
    preset: Preset | None = None,
    start_from: FilePath | None = None,
    mono: FilePath | None = None,
    teacher: FilePath | None = None,
    valid: tuple[FilePath, FilePath] | FilePath | None = None,
    langs: str | None = None,
    reverse: bool = False,
    columns: Sequence[str | int] = (),
    format: str | None = None,
    config: FilePath | None = None,
    encoding: str | None = None,
    seed: int | None = None,
    device: Device = "auto",
    overwrite: bool = False,
    progress: bool = True,
    started: float | None = None,
) -> TrainedModel:
    """Train a model from two text files, one table of pairs, a prepared corpus, or `pairs` of strings.

    The arguments are the options of `nmtx train`; `start_from` is `--from`. A time budget counts from `started`, on
    `time.monotonic`, and by default from this call. Problems raise `NmtxError`.
    """
    for name, path in {
        "source": source,
        "target": target,
        "mono": mono,
        "teacher": teacher,
        "start_from": start_from,
    }.items():
        if not isinstance(path, str | os.PathLike | None):
            hint = "; for lists of sentences, give pairs=zip(sources, targets)" * (name in ("source", "target"))
            raise TypeError(f"{name} must be a path or a name, not a {type(path).__name__}{hint}")
    settings = Settings.of_options(
        config,
        source,
        target,
        (valid, valid) if isinstance(valid, str | os.PathLike) else valid,
        {"reverse": reverse, "columns": columns, "format": format},
        has_pairs=pairs is not None,
        budget={"time": time, "epochs": epochs, "steps": steps} if (time, epochs, steps) != (None,) * 3 else None,
        preset=preset,
        start_from=start_from,
        mono=mono,
        teacher=teacher,
        languages=langs,
        encoding=encoding,
        seed=seed,
    )
    folder = Path(output).expanduser()
    with Display() as display:
        given = None if pairs is None else _lines(pairs)
        run.train(settings, folder, device, overwrite, display if progress else None, started, given)
    last = RunFolder(folder).last_finish()
    return TrainedModel(folder, *(last.get(key, 0) for key in ("bleu", "step", "epoch", "seconds")))


def _lines(pairs: Iterable[tuple[str, str]]) -> Iterator[Pair]:
    """A line break inside a sentence counts as a space, as any other white space does."""
    for number, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or len(pair) != 2 or not all(isinstance(side, str) for side in pair):
            raise TypeError(f"pairs must each be two strings, but pair {number} is {pair!r:.60}")
        yield " ".join(pair[0].split()), " ".join(pair[1].split())
