"""The stages before the last: making synthetic pairs, by back-translation or by a teacher's translations.

They keep their work in a folder of their own, so that they resume after a kill, and need not run again to train on.
"""

import math
import shutil
import time
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from nmtx import limits
from nmtx.data.chunks import Chunk, ChunkedInput, in_chunks
from nmtx.data.clean import BACK_TRANSLATION_TAG
from nmtx.data.prepare import validation_pairs
from nmtx.data.raw_corpus import RawCorpus
from nmtx.data.settings import Files, SubwordSettings, WeightedFiles
from nmtx.errors import NmtxError
from nmtx.formats.corpora import Pair
from nmtx.system.files import write_atomically
from nmtx.system.folders import clear_after_a_kill
from nmtx.training.inputs import Inputs
from nmtx.training.job import Job
from nmtx.training.run_folder import RunFolder, Stages
from nmtx.training.settings import Budget
from nmtx.training.startup import ReadyRun, Startup
from nmtx.translate.translator import Translator

# Shares of a time budget. Translating stops early if its share runs out, and the rest of the text is not used.
_REVERSE_MODEL, _BACK_TRANSLATION, _TEACHING = 0.25, 0.15, 0.4
_REAL_SHARE = 1 / 3  # Of an epoch, at least.
_DOUBTFUL_SHARE = 0.05  # Of back-translations: those that the reverse model itself finds least likely.
# The first blocks are small, so that even a slow teacher keeps to its share.
_FIRST_BLOCK_LINES, _BLOCK_LINES = 125, 2_000
_REVERSE = "reverse-model"


class Synthesis:
    def __init__(self, job: Job, startup: Startup, started: float) -> None:
        """`started` is when the budget began, on the monotonic clock."""
        self._job, self._folder, self._counted_until = job, job.folder.synthetic, started
        kept = startup.kept_stages()
        self._state, self._is_new = kept or Stages(request=startup.request), not kept

    def run(self) -> Generator[ReadyRun, None, tuple[Budget, float]]:
        """Yields any run to be trained first, and adds the pairs to the inputs.

        Returns the budget that is left, and the time from which it counts.
        """
        job = self._job
        raw, budget, note = job.inputs.data, job.settings.budget, job.reporter.note
        assert isinstance(raw, RawCorpus)
        if self._is_new:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
            job.folder.write_stages(self._state)
        if raw.inputs and not raw.valid:  # Every stage must hold out the same pairs.
            raw.valid = in_chunks(validation_pairs(raw), Files(source=Path("validation")), job.scratch / "held-out")
        stages = 2 if job.inputs.teacher else 3
        if not self._state.is_complete:
            if not job.inputs.teacher and not self._state.blocks:
                note("Stage 1 of 3: training a model in the reverse direction.")
                yield from self._train_reverse(raw)
            note(f"Stage {stages - 1} of {stages}: translating.")
            model = job.settings.teacher or self._folder / _REVERSE
            try:
                with Translator(model, device=job.device, to=job.inputs.teacher_target) as translator:
                    self._translate([job.inputs.text] if job.inputs.text else raw.inputs, translator)
            except KeyboardInterrupt:
                note(f"Stopped after {self._state.lines:,} lines. The same command resumes.")
                raise
        shutil.rmtree(self._folder / _REVERSE, ignore_errors=True)
        note(f"Stage {stages} of {stages}: training the model.")
        self._add_pairs(raw)
        if budget.seconds:
            budget = budget.model_copy(update={"time": f"{max(1, budget.seconds - self._state.seconds):.1f}s"})
        return budget, self._counted_until

    def _record(self, **changes: object) -> None:
        now = time.monotonic()
        seconds, self._counted_until = self._state.seconds + now - self._counted_until, now
        self._state = self._state.model_copy(update={"seconds": seconds} | changes)
        self._job.folder.write_stages(self._state)

    def _train_reverse(self, raw: RawCorpus) -> Iterator[ReadyRun]:
        job = self._job
        budget, languages = job.settings.budget, raw.languages()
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
        settings, scratch = job.settings.model_copy(update=changes), job.scratch / "reverse"
        scratch.mkdir()
        *inputs, valid = (
            _reversed(each, scratch / str(n)) for n, each in enumerate(filter(None, [*raw.inputs, raw.valid]))
        )
        folder = RunFolder(self._folder / _REVERSE)
        folder.path.mkdir(exist_ok=True)
        clear_after_a_kill(folder.path)  # The outer folder's lock keeps others out.
        if not (ending := folder.ending()):
            startup = Startup(settings, Inputs(RawCorpus(settings, inputs, valid, None)), folder, overwrite=True)
            yield startup.open(budget, self._counted_until, scratch, job.power, job.reporter, is_last=False)
            ending, self._counted_until = folder.ending(), time.monotonic()
        self._record(seconds=ending.seconds if ending else 0.0)

    def _translate(self, texts: list[ChunkedInput], translator: Translator) -> None:
        job, total = self._job, sum(text.lines for text in texts)
        make_pairs, share = (_taught_pairs, _TEACHING) if job.inputs.teacher else (_back_translated, _BACK_TRANSLATION)
        allowed = (job.settings.budget.seconds or math.inf) * share
        lines = islice((pair[0] for text in texts for pair in text.pairs()), self._state.lines, None)
        while block := list(islice(lines, min(max(self._state.lines, _FIRST_BLOCK_LINES), _BLOCK_LINES))):
            state, began = self._state, time.monotonic()
            done = state.lines + len(block)
            if state.translating_seconds * done > allowed * max(state.lines, 1):
                job.reporter.note(f"The budget allows for translating {state.lines:,} of the {total:,} lines.")
                break
            write_atomically(self._folder / str(state.blocks), Chunk.content_for(make_pairs(block, translator)))
            seconds = state.translating_seconds + time.monotonic() - began
            self._record(blocks=state.blocks + 1, lines=done, translating_seconds=seconds)
            job.reporter.show(max(done / total, min(1, seconds / allowed)), f"{done:,} lines")
        self._record(is_complete=True)

    def _add_pairs(self, raw: RawCorpus) -> None:
        """Cleaning then drops those that share a sentence with validation, like any others."""
        inputs, blocks = self._job.inputs, (Chunk(self._folder / str(n)).read() for n in range(self._state.blocks))
        name = WeightedFiles(source=Path("the teacher's translations" if inputs.teacher else "back-translations"))
        try:
            made = in_chunks(chain.from_iterable(blocks), name, self._job.scratch / "synthetic")
        except (OSError, ValueError):
            raise NmtxError(f"{self._folder} is damaged.", "delete it, and run the same command again.") from None
        if not raw.inputs:
            raw.settings = raw.settings.model_copy(update={"languages": "-".join(inputs.taught)})
        real = sum(each.weight * each.lines for each in raw.inputs)
        for each in raw.inputs:
            weight = each.weight * max(1, made.lines / real * _REAL_SHARE / (1 - _REAL_SHARE))
            each.files = WeightedFiles.model_validate(
                each.files.model_dump() | {"weight": min(weight, limits.CORPUS_WEIGHT)}
            )
        raw.inputs.append(made)


def _taught_pairs(sources: list[str], teacher: Translator) -> Iterable[Pair]:
    return zip(sources, (choices[0].text for choices in teacher.n_best(sources, 1)), strict=True)


def _back_translated(targets: list[str], reverse_model: Translator) -> Iterable[Pair]:
    best = [choices[0] for choices in reverse_model.n_best(targets, 1)]
    floor = sorted(found.score for found in best)[int(_DOUBTFUL_SHARE * len(best))]
    likely = ((found.text, target) for found, target in zip(best, targets, strict=True) if found.score >= floor)
    return [(f"{BACK_TRANSLATION_TAG} {source}", target) for source, target in likely]


def _reversed(given: ChunkedInput, folder: Path) -> ChunkedInput:
    files = WeightedFiles(source=Path(f"{given.files.source.name}, reversed"), weight=given.weight)
    return in_chunks(((target, source) for source, target in given.pairs()), files, folder)
