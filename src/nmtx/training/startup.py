"""Before a run's first step: decide whether it is new, resumed or trained on, prepare its corpus, and plan it."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

from nmtx.data.corpus import Corpus
from nmtx.data.prepare import prepare
from nmtx.data.raw_corpus import RawCorpus
from nmtx.errors import NmtxError
from nmtx.store.layouts import MODEL, REPORT
from nmtx.store.lookup import STARTERS
from nmtx.store.model_folder import Description, StoredModel
from nmtx.system.files import write_atomically
from nmtx.system.folders import OVERWRITE_FIX
from nmtx.text.language_codes import canonical
from nmtx.training.inputs import Inputs, inherited_from
from nmtx.training.plan import Plan, Power, make_plan
from nmtx.training.reporting.reporter import Reporter
from nmtx.training.run_folder import Request, Run, RunFolder, Stages
from nmtx.training.settings import Budget, Settings

_STUDENT_SHARE = 0.4  # Of its teacher's weights, at most.
_PAIRS_THAT_A_STARTER_BEATS = 50_000


@dataclass(frozen=True)
class ReadyRun:
    """All that any process needs in order to train."""

    run: Run
    settings: Settings
    folder: RunFolder
    corpus: Path
    description: Description
    seconds: float  # Of its budget, that starting has used.
    is_last: bool  # Otherwise it only trains a model for a later stage to use.
    teacher_target: str | None  # What `--to` must say to a teacher with several target languages.


class Startup:
    """The folder changes only in `open`, after all the input has proved good."""

    def __init__(self, settings: Settings, inputs: Inputs, folder: RunFolder, overwrite: bool) -> None:
        self._settings, self._inputs, self._folder = settings, inputs, folder
        self.request = Request(
            data=inputs.fingerprint(),
            start_from=inputs.parent.digest() if inputs.parent else None,
            synthetic=inputs.synthetic_fingerprint(),
            **settings.model_dump(include={"seed", "network", "budget", "recipe"}),
        )
        earlier, request = folder.earlier_run(overwrite), self.request
        kept = folder.kept_corpus(earlier) if earlier and isinstance(inputs.data, RawCorpus) else None
        began = kept.manifest.languages if kept else None
        if earlier and earlier.finished and MODEL.is_in(folder.path):
            began = StoredModel(folder.path).description.languages
        if began and settings.languages in (None, "-".join(map(canonical, began.codes))):
            # The run keeps the languages that it began with, even if a later release would name others.
            request = request.model_copy(update={"data": inputs.fingerprint(began)})
        # A stopped command resumes even if it says `--overwrite`, as when a scheduler runs it again.
        if earlier and overwrite and earlier.request != request:
            earlier = kept = None
        self._trains_on = bool(earlier and folder.can_train_on(earlier, request))
        if earlier and not self._trains_on:
            folder.require_same(earlier.request, request, earlier.finished)
        if not earlier and not overwrite and (stages := folder.read_stages()):
            folder.require_same(stages.request, request, is_finished=False)
        self._earlier, self._kept = earlier, kept
        self.request = request if earlier else self.request

    @property
    def has_finished(self) -> bool:
        return bool(self._earlier and self._earlier.finished and not self._trains_on)

    def kept_stages(self) -> Stages | None:
        """Those of this very request, or of the run with a smaller budget that it trains on."""
        if not (stages := self._folder.read_stages()):
            return None
        if stages.is_complete and not self._earlier and self._folder.ending():
            return None  # They are those of the finished run that is being overwritten.
        request = stages.request.with_budget_of(self.request) if self._earlier else stages.request
        return stages if request == self.request else None

    def open(
        self, budget: Budget, started: float, scratch: Path, power: Power, reporter: Reporter, is_last: bool = True
    ) -> ReadyRun:
        """`budget` is what is left for this run, from the time `started` on the monotonic clock."""
        folder, settings, earlier = self._folder, self._settings, self._earlier
        is_continued = self._trains_on or bool(earlier and earlier.continues)
        parent = StoredModel(folder.path) if is_continued else self._inputs.parent
        corpus = self._kept or self._prepare(parent if is_continued else None, scratch, reporter)
        if earlier and earlier.vocabularies not in (None, corpus.vocabularies.digest()):
            raise NmtxError(f"{folder.path} holds a run that began with other subwords.", OVERWRITE_FIX)
        run = earlier
        if not run or self._trains_on:
            starter = STARTERS.get(str(corpus.manifest.languages))
            real_parts = corpus.manifest.parts[: -1 if settings.mono else None]
            is_small = starter and sum(part.pairs for part in real_parts) < _PAIRS_THAT_A_STARTER_BEATS
            if is_small and is_last and not parent and not self._inputs.teacher:
                reporter.note(f"For a corpus this small in these languages, `--from {starter}` will do far better.")
            run = Run(
                request=self.request,
                plan=self._plan(budget, corpus, power, parent),
                vocabularies=corpus.vocabularies.digest(),
                continues=folder.ending() if self._trains_on else None,
            )
            if earlier and run.continues and (run.plan.budget.epochs or math.inf) <= run.continues.epoch:
                # It has had all the epochs that a budget of time alone allows.
                folder.require_same(earlier.request, self.request, is_finished=True)
        if run.plan.recipe.micro_batches < power.processes:
            raise NmtxError(
                f"the run has {run.plan.recipe.micro_batches} micro-batches a step, for {power.processes} processes.",
                "use fewer processes, or start a new run with as many `recipe.micro_batches`.",
            )
        if parent:
            parent.load()  # Damaged weights must show before anything is replaced.
        if run is not earlier:
            folder.begin(run)
        if (corpus.folder / REPORT).exists():
            write_atomically(folder.path / REPORT, (corpus.folder / REPORT).read_bytes())
        folder.write_settings(settings, run.plan)
        location = corpus.folder if corpus is self._inputs.data else folder.adopt(corpus.folder)
        description = _describe(corpus, run.plan, parent)
        seconds = time.monotonic() - started
        return ReadyRun(run, settings, folder, location, description, seconds, is_last, self._inputs.teacher_target)

    def _prepare(self, trained: StoredModel | None, scratch: Path, reporter: Reporter) -> Corpus:
        """A model that is trained on keeps its subwords."""
        if isinstance(data := self._inputs.data, Corpus):
            reporter.note(f"{data.folder}: {data.manifest.pairs:,} pairs; languages {data.manifest.languages}")
            return data
        data = replace(data, inherited=inherited_from(trained)) if trained else data
        reporter.note("\n".join(prepare(data, scratch / "corpus")))
        return Corpus(scratch / "corpus")

    def _plan(self, budget: Budget, corpus: Corpus, power: Power, parent: StoredModel | None) -> Plan:
        teacher = self._inputs.teacher
        most_multiplications = _STUDENT_SHARE * teacher.description.network.multiplications if teacher else math.inf
        settings = self._settings.model_copy(update={"budget": budget})
        plan = make_plan(settings, corpus, power, parent.description.network if parent else None, most_multiplications)
        return plan.validating_on(corpus.manifest.valid_pairs) if self._trains_on else plan


def _describe(corpus: Corpus, plan: Plan, parent: StoredModel | None) -> Description:
    parts = corpus.manifest.parts
    ratio = sum(part.target_tokens for part in parts) / sum(part.source_tokens for part in parts)
    return Description(
        family=corpus.manifest.family,
        languages=corpus.manifest.languages,
        network=plan.network,
        long_source=max(corpus.manifest.long_source, parent.description.long_source if parent else 1),
        length_ratio=round(max(ratio, parent.description.length_ratio if parent else 0.001), 3),
    )
