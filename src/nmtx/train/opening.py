"""Before the first step: read the data, decide whether this run is new or resumed, and plan it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from nmtx import store
from nmtx.data import corpus as corpus_files
from nmtx.data.corpus import Corpus
from nmtx.data.prepare import prepare
from nmtx.data.raw import RawCorpus
from nmtx.data.settings import SubwordSettings
from nmtx.errors import NmtxError
from nmtx.files import write_atomically
from nmtx.finding import open_model
from nmtx.store import Description, StoredModel
from nmtx.train.plan import Plan, Power, make_plan
from nmtx.train.report import Reporter
from nmtx.train.run_folder import CORPUS, SETTINGS, Request, Run, RunFolder
from nmtx.train.settings import NetworkSettings, Settings


@dataclass(frozen=True)
class Opened:
    run: Run
    corpus: Path
    description: Description


class Opening:
    """Reads and checks the input. The folder changes only in `open`, after all of it has proved good."""

    def __init__(self, settings: Settings, folder: RunFolder, overwrite: bool, scratch: Path) -> None:
        self._settings, self._folder, self._scratch = settings, folder, scratch
        self._parent = parent = _parent_model(settings, folder)
        self._earlier = folder.earlier_run(overwrite)
        self._data = data = _read_data(settings, parent, scratch)
        self._request = Request(
            data=data.fingerprint if isinstance(data, RawCorpus) else data.manifest.fingerprint,
            start_from=parent.digest() if parent else None,
            **settings.model_dump(include={"seed", "network", "budget", "recipe"}),
        )
        # A stopped command resumes even if it says `--overwrite`, as when a scheduler runs it again.
        if self._earlier and overwrite and self._earlier.request != self._request:
            self._earlier = None
        if self._earlier:
            folder.require_same(self._earlier, self._request)

    def open(self, power: Power, reporter: Reporter) -> Opened | None:
        """None if the run has finished already."""
        folder, earlier, parent = self._folder, self._earlier, self._parent
        if earlier and earlier.finished:
            StoredModel(folder.path).load()  # Do not call a damaged model finished.
            reporter.note(
                f"{folder.path} has finished training. To train on from it, add `--from {folder.path} -o NEW`; "
                "to start again, add `--overwrite`."
            )
            return None
        corpus = _prepared(self._data, folder if earlier else None, self._scratch, reporter)
        network = parent.description.network if parent else None
        run = earlier or Run(request=self._request, plan=make_plan(self._settings, corpus, power, network))
        if run.plan.recipe.micro_batches < power.processes:
            raise NmtxError(
                f"the run has {run.plan.recipe.micro_batches} micro-batches a step, for {power.processes} processes.",
                "use fewer processes, or start a new run with as many `recipe.micro_batches`.",
            )
        if parent:
            parent.load()  # Damaged weights must show before anything is replaced.
        if not earlier:
            folder.begin(run)
        if (corpus.folder / corpus_files.REPORT).exists():
            shutil.copyfile(corpus.folder / corpus_files.REPORT, folder.path / corpus_files.REPORT)
        description = _describe(corpus, run.plan, parent)
        store.write_description(folder.path, description, corpus.vocabularies)
        write_atomically(folder.path / SETTINGS, _reproducing(self._settings, run.plan))
        location = corpus.folder
        if location.parent == self._scratch:
            corpus_files.install(location, folder.corpus)
            location = folder.corpus
        return Opened(run, location, description)


def _parent_model(settings: Settings, folder: RunFolder) -> StoredModel | None:
    if not settings.start_from:
        return None
    if settings.network != NetworkSettings():
        raise NmtxError("a model that is fine-tuned keeps its own size.", "leave out `--preset` and `network`.")
    parent = open_model(settings.start_from)
    if parent.folder.resolve() == folder.path.resolve():
        raise NmtxError(
            f"{folder.path} is both the model to start from and the one to write.",
            "name a new folder with `-o`, so that the first model survives.",
        )
    return parent


def _read_data(settings: Settings, parent: StoredModel | None, scratch: Path) -> RawCorpus | Corpus:
    if settings.subwords != SubwordSettings() and (parent or settings.prepared):
        raise NmtxError("a prepared corpus or a `--from` model has its own subwords.", "leave out `subwords`.")
    if not settings.prepared:
        inherited = (parent.description.languages, parent.vocabularies) if parent else None
        return RawCorpus.read(settings.with_preset_subwords(), scratch, inherited)
    if settings.prepared.resolve() == (scratch.parent / CORPUS).resolve():
        raise NmtxError(f"{settings.prepared} is where training keeps its own copy.", "name another `-o`.")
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


def _prepared(data: RawCorpus | Corpus, resumed: RunFolder | None, scratch: Path, reporter: Reporter) -> Corpus:
    if isinstance(data, Corpus):
        reporter.note(f"{data.folder}: {data.manifest.pairs:,} pairs; languages {data.manifest.languages}")
        return data
    if resumed:
        try:
            if (corpus := Corpus(resumed.corpus)).manifest.fingerprint == data.fingerprint:
                return corpus
        except NmtxError:
            pass  # Preparing is repeatable, so a lost copy costs only time.
    reporter.note("\n".join(prepare(data, scratch / "corpus")))
    return Corpus(scratch / "corpus")


def _describe(corpus: Corpus, plan: Plan, parent: StoredModel | None) -> Description:
    parts = corpus.manifest.parts
    ratio = sum(part.target_tokens for part in parts) / sum(part.source_tokens for part in parts)
    return Description(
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
