"""The stages before the last: making synthetic pairs, by back-translation or by a teacher's translations.

They keep their work in a folder of their own, so that they resume after a kill, and need not run again to train on.
"""

import shutil
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path

from nmtx import limits
from nmtx.data.chunks import Chunk, ChunkedInput, in_chunks
from nmtx.data.prepare import validation_pairs
from nmtx.data.raw_corpus import RawCorpus
from nmtx.data.settings import Files, SubwordSettings, WeightedFiles
from nmtx.errors import NmtxError
from nmtx.formats.corpora import Pair
from nmtx.system.folders import clear_after_a_kill
from nmtx.system.gpu import Device
from nmtx.training.inputs import Inputs
from nmtx.training.plan import Power
from nmtx.training.reporting.reporter import Reporter
from nmtx.training.run_folder import RunFolder, Stages
from nmtx.training.settings import Budget, Settings
from nmtx.training.startup import ReadyRun, Startup
from nmtx.translate.translator import Translator

# Shares of a time budget. Translating stops early if its share runs out, and the rest of the text is not used.
_REVERSE_MODEL, _BACK_TRANSLATION, _TEACHING = 0.25, 0.15, 0.4
_REAL_SHARE = 1 / 3  # Of an epoch, at least.
_DOUBTFUL_SHARE = 0.05  # Of back-translations: those that the reverse model itself finds least likely.
# Opens each back-translation, so that the model can tell it from real text (Caswell et al., 2019). In a user's text it
# would be protected as a symbol, so it never reaches the model there.
_TAG = "⟲"
_BLOCK_LINES = 2_000
_REVERSE = "reverse-model"


@dataclass
class Synthesis:
    settings: Settings
    inputs: Inputs
    run_folder: RunFolder
    scratch: Path
    device: Device
    reporter: Reporter
    started: float  # On the monotonic clock. It moves on as the time before it is written down.

    def run(self, startup: Startup, power: Power) -> Generator[ReadyRun, None, Budget]:
        """Yields any run to be trained first. Adds the pairs to the inputs, and returns the budget that is left."""
        raw, budget = self.inputs.data, self.settings.budget
        assert isinstance(raw, RawCorpus)
        self.folder, kept = self.run_folder.synthetic, startup.kept_stages()
        self._state = kept or Stages(request=startup.request)
        if not kept:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            self.run_folder.write_stages(self._state)
        if raw.inputs and not raw.valid:  # Every stage must hold out the same pairs.
            raw.valid = in_chunks(validation_pairs(raw), Files(source=Path("validation")), self.scratch / "held-out")
        stages = 2 if self.inputs.teacher else 3
        if not self._state.is_complete:
            if not self.inputs.teacher and not self._state.blocks:
                self.reporter.note("Stage 1 of 3: training a model in the reverse direction.")
                yield from self._train_reverse(raw, power)
            self.reporter.note(f"Stage {stages - 1} of {stages}: translating.")
            self._translate(raw)
        shutil.rmtree(self.folder / _REVERSE, ignore_errors=True)
        self.reporter.note(f"Stage {stages} of {stages}: training the model.")
        self._add_pairs(raw)
        if not budget.seconds:
            return budget
        return budget.model_copy(update={"time": f"{max(1, budget.seconds - self._state.seconds):.1f}s"})

    def _save(self, **changes: object) -> None:
        now = time.monotonic()
        self._state = self._state.model_copy(update={"seconds": self._state.seconds + now - self.started} | changes)
        self.started = now
        self.run_folder.write_stages(self._state)

    def _train_reverse(self, raw: RawCorpus, power: Power) -> Iterator[ReadyRun]:
        budget, languages = self.settings.budget, raw.languages()
        budget = Budget(
            time=f"{budget.seconds * _REVERSE_MODEL}s" if budget.seconds else None,
            epochs=budget.epochs,
            steps=max(1, round(budget.steps * _REVERSE_MODEL)) if budget.steps else None,
        )
        changes = {
            "budget": budget,
            "languages": "-".join(languages.codes[::-1]),
            "subwords": SubwordSettings(),
            "start_from": None,
            "mono": None,
        }
        settings, scratch = self.settings.model_copy(update=changes), self.scratch / "reverse"
        scratch.mkdir()
        *inputs, valid = (
            _reversed(each, scratch / str(n)) for n, each in enumerate(filter(None, [*raw.inputs, raw.valid]))
        )
        folder = RunFolder(self.folder / _REVERSE)
        folder.path.mkdir(exist_ok=True)
        clear_after_a_kill(folder.path)  # The outer folder's lock keeps others out.
        if not (ending := folder.ending()):
            startup = Startup(settings, Inputs(RawCorpus(settings, inputs, valid, None)), folder, overwrite=True)
            yield startup.open(budget, self.started, scratch, power, self.reporter, is_last=False)
            ending, self.started = folder.ending(), time.monotonic()
        self._save(seconds=ending.seconds if ending else 0.0)

    def _translate(self, raw: RawCorpus) -> None:
        is_backwards = self.inputs.teacher is None
        translator = Translator(self.folder / _REVERSE if is_backwards else self.settings.teacher, device=self.device)
        texts = [self.inputs.text] if self.inputs.text else raw.inputs
        lines = islice((pair[0] for text in texts for pair in text.pairs()), self._state.blocks * _BLOCK_LINES, None)
        allowed = (self.settings.budget.seconds or float("inf")) * (_BACK_TRANSLATION if is_backwards else _TEACHING)
        total = sum(text.lines for text in texts)
        for number in count(self._state.blocks):
            if not (block := list(islice(lines, _BLOCK_LINES))):
                break
            if number and self._state.translating_seconds > allowed:
                done = number * _BLOCK_LINES
                self.reporter.note(f"The budget allows for translating {done:,} of the {total:,} lines.")
                break
            began = time.monotonic()
            Chunk(self.folder / str(number)).write(_pairs(block, translator, is_backwards))
            self._save(
                blocks=number + 1, translating_seconds=self._state.translating_seconds + time.monotonic() - began
            )
            done = number * _BLOCK_LINES + len(block)
            self.reporter.show(max(done / total, min(1, self._state.translating_seconds / allowed)), f"{done:,} lines")
        self._save(is_complete=True)

    def _add_pairs(self, raw: RawCorpus) -> None:
        """Cleaning then drops those that share a sentence with validation, like any others."""
        teacher, blocks = self.inputs.teacher, (Chunk(self.folder / str(n)) for n in range(self._state.blocks))
        name = WeightedFiles(source=Path("the teacher's translations" if teacher else "back-translations"))
        try:
            made = in_chunks(chain.from_iterable(block.read() for block in blocks), name, self.scratch / "synthetic")
        except (OSError, ValueError):
            raise NmtxError(f"{self.folder} is damaged.", "delete it, and run the same command again.") from None
        if teacher and not raw.inputs:
            raw.settings = raw.settings.model_copy(update={"languages": str(teacher.description.languages)})
        real = sum(each.weight * each.lines for each in raw.inputs)
        for each in raw.inputs:
            weight = each.weight * max(1, made.lines / real * _REAL_SHARE / (1 - _REAL_SHARE))
            each.files = WeightedFiles.model_validate(
                each.files.model_dump() | {"weight": min(weight, limits.CORPUS_WEIGHT)}
            )
        raw.inputs.append(made)


def _pairs(lines: list[str], translator: Translator, is_backwards: bool) -> Iterable[Pair]:
    best = [choices[0] for choices in translator.n_best(lines, 1)]
    if not is_backwards:
        return [(line, found.text) for line, found in zip(lines, best, strict=True)]
    floor = sorted(found.score for found in best)[int(_DOUBTFUL_SHARE * len(best))]
    return [(f"{_TAG} {found.text}", line) for line, found in zip(lines, best, strict=True) if found.score >= floor]


def _reversed(given: ChunkedInput, folder: Path) -> ChunkedInput:
    files = WeightedFiles(source=Path(f"{given.files.source.name}, reversed"), weight=given.weight)
    return in_chunks(((target, source) for source, target in given.pairs()), files, folder)
