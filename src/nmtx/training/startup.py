"""Before the first step: read the data, decide whether this run is new or resumed, and plan it."""

from dataclasses import dataclass
from pathlib import Path

from nmtx.data.corpus import Corpus
from nmtx.data.prepare import prepare
from nmtx.data.raw_corpus import Inherited, RawCorpus
from nmtx.data.settings import SubwordSettings
from nmtx.errors import NmtxError
from nmtx.store.layouts import REPORT, SETTINGS
from nmtx.store.lookup import open_model
from nmtx.store.model_folder import Description, StoredModel
from nmtx.system.files import real_path, write_atomically
from nmtx.system.folders import OVERWRITE_FIX
from nmtx.training.plan import Plan, Power, make_plan
from nmtx.training.reporting.reporter import Reporter
from nmtx.training.run_folder import Request, Run, RunFolder
from nmtx.training.settings import NetworkSettings, Settings


@dataclass(frozen=True)
class ReadyRun:
    run: Run
    corpus: Path
    description: Description


class Startup:
    """Reads and checks the input. The folder changes only in `open`, after all of it has proved good."""

    def __init__(self, settings: Settings, folder: RunFolder, overwrite: bool, scratch: Path) -> None:
        self._settings, self._folder, self._scratch = settings, folder, scratch
        self._parent = parent = _parent_model(settings, folder)
        self._earlier = folder.earlier_run(overwrite)
        self._kept: Corpus | None = None
        self._data = data = _read_data(settings, parent, scratch)
        self._request = Request(
            data=data.fingerprint() if isinstance(data, RawCorpus) else data.manifest.fingerprint,
            start_from=parent.digest() if parent else None,
            **settings.model_dump(include={"seed", "network", "budget", "recipe"}),
        )
        request = self._request
        if self._earlier and isinstance(data, RawCorpus) and (kept := folder.kept_corpus(self._earlier)):
            # The run keeps the languages that it began with, even if a later release would guess others.
            fingerprint = data.fingerprint(None if settings.languages else kept.manifest.languages)
            request = request.model_copy(update={"data": fingerprint})
            if fingerprint == kept.manifest.fingerprint:
                self._kept = kept
        # A stopped command resumes even if it says `--overwrite`, as when a scheduler runs it again.
        if self._earlier and overwrite and self._earlier.request != request:
            self._earlier = self._kept = None
        if self._earlier:
            folder.require_same(self._earlier, request)

    def open(self, power: Power, reporter: Reporter) -> ReadyRun | None:
        """None if the run has finished already."""
        folder, earlier, parent = self._folder, self._earlier, self._parent
        if earlier and earlier.finished:
            StoredModel(folder.path).load()  # Do not call a damaged model finished.
            reporter.note(
                f"{folder.path} has finished training. To train on from it, add `--from {folder.path} -o NEW`; "
                "to start again, add `--overwrite`."
            )
            return None
        corpus = self._kept or _prepared(self._data, self._scratch, reporter)
        network, vocabularies = parent.description.network if parent else None, corpus.vocabularies.digest()
        run = earlier or Run(
            request=self._request, plan=make_plan(self._settings, corpus, power, network), vocabularies=vocabularies
        )
        if run.vocabularies not in (None, vocabularies):  # Its corpus was lost, and another release prepared it again.
            raise NmtxError(f"{folder.path} holds a run that began with other subwords.", OVERWRITE_FIX)
        if run.plan.recipe.micro_batches < power.processes:
            raise NmtxError(
                f"the run has {run.plan.recipe.micro_batches} micro-batches a step, for {power.processes} processes.",
                "use fewer processes, or start a new run with as many `recipe.micro_batches`.",
            )
        if parent:
            parent.load()  # Damaged weights must show before anything is replaced.
        if not earlier:
            folder.begin(run)
        if (corpus.folder / REPORT).exists():
            write_atomically(folder.path / REPORT, (corpus.folder / REPORT).read_bytes())
        write_atomically(folder.path / SETTINGS, _reproducing(self._settings, run.plan))
        location = corpus.folder
        if location.parent == self._scratch:
            folder.remove_corpus()
            location = location.rename(folder.corpus)
        return ReadyRun(run, location, _describe(corpus, run.plan, parent))


def _parent_model(settings: Settings, folder: RunFolder) -> StoredModel | None:
    if not settings.start_from:
        return None
    if settings.network != NetworkSettings():
        raise NmtxError("a model that is fine-tuned keeps its own size.", "leave out `--preset` and `network`.")
    parent = open_model(settings.start_from)
    if real_path(parent.folder) == real_path(folder.path):
        raise NmtxError(
            f"{folder.path} is both the model to start from and the one to write.",
            "name a new folder with `-o`, so that the first model survives.",
        )
    return parent


def _read_data(settings: Settings, parent: StoredModel | None, scratch: Path) -> RawCorpus | Corpus:
    if settings.subwords != SubwordSettings() and (parent or settings.prepared):
        raise NmtxError("a prepared corpus or a `--from` model has its own subwords.", "leave out `subwords`.")
    if not settings.prepared:
        inherited = Inherited(parent.family, parent.description.languages, parent.vocabularies) if parent else None
        return RawCorpus.read(settings.with_preset_subwords(), scratch, inherited)
    if settings.corpora or settings.valid or settings.languages:
        raise NmtxError(
            f"{settings.prepared} is prepared, so its text, validation set and languages are fixed.",
            "give `corpora`, `--valid` and `--langs` to `nmtx prep`, not to `nmtx train`.",
        )
    corpus = Corpus(settings.prepared)
    if parent and corpus.vocabularies != parent.vocabularies:
        raise NmtxError(
            f"{settings.prepared} was prepared with other subwords than {parent.name} has.",
            "give `nmtx train --from` the text files themselves.",
        )
    return corpus


def _prepared(data: RawCorpus | Corpus, scratch: Path, reporter: Reporter) -> Corpus:
    if isinstance(data, Corpus):
        reporter.note(f"{data.folder}: {data.manifest.pairs:,} pairs; languages {data.manifest.languages}")
        return data
    reporter.note("\n".join(prepare(data, scratch / "corpus")))
    return Corpus(scratch / "corpus")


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


def _reproducing(settings: Settings, plan: Plan) -> str:
    """A `--config` file with every choice that nmtx made written out."""
    # Written out, the limit on epochs that follows from a time would turn early stopping off.
    budget = plan.budget.model_dump(include={"time"} if plan.stops_early else None)
    chosen = {"budget": budget, "recipe": plan.recipe.model_dump()}
    if not settings.start_from:
        sizes = plan.network.model_dump(include=set(type(settings.network).model_fields))
        chosen["network"] = {**sizes, "preset": settings.network.preset}
    values = Settings.model_validate({**settings.model_dump(), **chosen}).with_absolute_paths()
    return f"# To repeat this run: nmtx train --config {SETTINGS} -o NEW\n{values.to_yaml()}"
