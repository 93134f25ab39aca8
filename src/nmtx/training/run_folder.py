"""The model folder as training sees it: whose run it holds, how far that came, and its log."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nmtx.data import corpus
from nmtx.errors import NmtxError
from nmtx.store.layouts import CHECKPOINT, LOG, MODEL, RECORD, RUN, RUN_FILES, SETTINGS
from nmtx.system.files import write_atomically
from nmtx.system.folders import OVERWRITE_FIX, check_replaceable
from nmtx.system.settings import Strict, read_versioned, read_yaml
from nmtx.system.tensors import read_tensors
from nmtx.training.plan import Plan
from nmtx.training.settings import Budget, NetworkSettings, RecipeSettings, Settings

_FORMAT = 2
_SYNTHETIC, _STAGES = ".nmtx-synthetic", "stages.yaml"
_CORPUS = ".nmtx-corpus"  # The run's own prepared corpus, under a name that no user would give to theirs.
_FORMAT_1_CORPUS = "corpus"


class Request(Strict):
    """What the user asked for. A run resumes only under the same request."""

    data: str  # The corpus's fingerprint.
    start_from: str | None = None  # A digest of the weights.
    synthetic: str | None = None  # A digest of the monolingual text and the teacher.
    seed: int
    network: NetworkSettings
    budget: Budget
    recipe: RecipeSettings

    def with_budget_of(self, other: "Request") -> "Request":
        return self.model_copy(update={"budget": other.budget})

    def differences(self, other: "Request") -> Iterator[str]:
        if self.start_from != other.start_from:
            yield "another `--from` model"
        elif self.synthetic != other.synthetic:
            if self.synthetic and other.synthetic:
                yield "other `--mono` text or another `--teacher`"
            else:
                yield f"it was begun {'with' if self.synthetic else 'without'} `--mono` or `--teacher`"
        elif self.data != other.data:
            yield "other data, languages or subword settings"
        old, new = (_flatten(each.model_dump(exclude={"data", "start_from", "synthetic"})) for each in (self, other))
        for key in old:
            if old[key] != new[key]:
                yield f"{key} {'unset' if old[key] is None else old[key]}"


class Ending(Strict):
    """How far a finished run came."""

    step: int
    epoch: float
    seconds: float


class Followed(NamedTuple):
    """The schedule that a timed run turned out to have."""

    steps: int
    knots: list[tuple[int, float]]


class Run(Strict):
    format: Literal[1, 2] = 2
    request: Request
    plan: Plan
    vocabularies: str | None = None  # Their digest. Format 1 has none.
    continues: Ending | None = None  # A finished run with a smaller budget.
    finished: bool = False


class Stages(Strict):
    """How far the making of synthetic pairs has come."""

    request: Request
    seconds: float = 0.0  # That finished stages and blocks took.
    translating_seconds: float = 0.0
    blocks: int = 0
    lines: int = 0  # In those blocks.
    is_complete: bool = False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint, self.corpus, self.synthetic = path / CHECKPOINT, path / _CORPUS, path / _SYNTHETIC

    def earlier_run(self, overwrite: bool) -> Run | None:
        """The run that the folder holds. With `overwrite`, only one that could go on from its checkpoint."""
        if not RUN.is_in(self.path):
            check_replaceable(self.path, overwrite, MODEL, RUN)
            return None
        if not overwrite:
            return self._read_record()
        with suppress(NmtxError, OSError):
            read_tensors(self.checkpoint, "")
            return None if (run := self._read_record()).finished else run
        return None

    def read_stages(self) -> Stages | None:
        if not (path := self.synthetic / _STAGES).exists():
            return None
        fix = f"delete {self.synthetic}, and run the same command again."
        return Stages.checked(read_yaml(path, fix), f"{path} is damaged", fix)

    def write_stages(self, stages: Stages) -> None:
        write_atomically(self.synthetic / _STAGES, stages.to_yaml())

    def kept_corpus(self, run: Run) -> corpus.Corpus | None:
        """The corpus that an unfinished run prepared for itself. If it is lost, it can be prepared again."""
        with suppress(NmtxError):
            return corpus.Corpus(self.corpus)
        with suppress(NmtxError):
            kept = corpus.Corpus(self.path / _FORMAT_1_CORPUS)
            if run.format == 1 and not run.finished and kept.manifest.fingerprint == run.request.data:
                return kept
        return None

    def adopt(self, prepared: Path) -> Path:
        """Make a prepared corpus the run's own. Any other files beside it stay where they are."""
        if prepared != self.corpus:
            self.remove_corpus()
            self.corpus.mkdir()
            for name in corpus.LAYOUT.files:
                (prepared / name).replace(self.corpus / name)
            with suppress(OSError):
                prepared.rmdir()
        return self.corpus

    def last_finish(self) -> dict[str, Any]:
        """The log's latest `finish` entry. Empty if no run has finished."""
        return next((entry for entry in reversed(self.read_log()) if entry.get("event") == "finish"), {})

    def ending(self) -> Ending | None:
        finish = self.last_finish()
        return Ending(**{key: finish[key] for key in Ending.model_fields}) if finish else None

    def can_train_on(self, earlier: Run, request: Request) -> bool:
        """Whether the request is that of a finished run, but for a budget that the run has not used up."""
        old, new = earlier.request, request.budget
        if not earlier.finished or old == request or old.with_budget_of(request) != request:
            return False
        if not (ending := self.ending()):
            return False
        # A run with no limit but time ends early when the corpus has no more to teach, and would again.
        epochs = new.epochs or (earlier.plan.budget.epochs if earlier.plan.stops_early and not new.steps else None)
        limits = [
            (new.steps, ending.step),
            (epochs, ending.epoch),
            (new.seconds, max(ending.seconds, old.budget.seconds or 0)),
        ]
        return new != Budget() and all(limit > 1.02 * used for limit, used in limits if limit)

    def require_same(self, earlier: Request, request: Request, is_finished: bool) -> None:
        if not (differences := list(earlier.differences(request))):
            return
        state, again = "an unfinished run", "repeat its command to resume"
        if is_finished:
            state, again = "a finished model", f"fine-tune it with `--from {self.path} -o NEW`"
            if earlier.with_budget_of(request) != request:
                differences = list(earlier.with_budget_of(request).differences(request))
                again = f"to train on, change only the budget; or {again}"
            elif ending := self.ending():
                had = (
                    f"`--steps` above the {ending.step}"
                    if request.budget.steps
                    else f"`--epochs` above the {ending.epoch:.1f}"
                )
                again = f"to train on, give {had} that it has had"
        raise NmtxError(
            f"{self.path} holds {state} with different settings: {'; '.join(differences)}.",
            f"{again}; or {OVERWRITE_FIX}",
        )

    def begin(self, run: Run) -> None:
        """Replace whatever run was here. Its model stays until the new run saves one."""
        self.checkpoint.unlink(missing_ok=True)
        self.remove_corpus()
        self.record(run)
        for name in () if run.continues else RUN_FILES:
            (self.path / name).unlink(missing_ok=True)
        if not run.request.synthetic:
            shutil.rmtree(self.synthetic, ignore_errors=True)

    def write_settings(self, settings: Settings, plan: Plan, followed: Followed | None = None) -> None:
        """A `--config` file with every choice that nmtx made written out."""
        # Written out, the limit on epochs that follows from a time would turn early stopping off.
        budget = plan.budget.model_dump(include={"time"} if plan.stops_early else None)
        chosen = {"budget": budget, "recipe": plan.recipe.model_dump()}
        if followed:
            chosen["budget"], chosen["recipe"]["schedule"] = {"steps": followed.steps}, followed.knots
        if not settings.start_from:
            sizes = plan.network.model_dump(include=set(NetworkSettings.model_fields))
            chosen["network"] = {**sizes, "preset": settings.network.preset}
        if settings.mono or settings.teacher:  # Its other stages make their own choices, from the whole budget.
            chosen = {}
        values = Settings.model_validate({**settings.model_dump(), **chosen}).with_absolute_paths()
        again = f"nmtx train --config {SETTINGS} -o NEW"
        if not settings.corpora and not settings.prepared:
            again = f'nmtx.train(pairs=THE_SAME_PAIRS, config="{SETTINGS}", output="NEW")'
        write_atomically(self.path / SETTINGS, f"# To repeat this run: {again}\n{values.to_yaml()}")

    def record(self, run: Run) -> None:
        write_atomically(self.path / RECORD, run.to_yaml())

    def finish(self, run: Run) -> None:
        self.record(run.model_copy(update={"finished": True}))
        self.checkpoint.unlink(missing_ok=True)
        self.remove_corpus()

    def remove_corpus(self) -> None:
        shutil.rmtree(self.corpus, ignore_errors=True)

    def log(self, event: str, **facts: Any) -> None:
        with (self.path / LOG).open("a", encoding="utf-8", newline="\n") as file:
            file.write(_log_line({"event": event, **facts}))

    def read_log(self) -> list[dict[str, Any]]:
        """Without any line that a killed run left half written."""
        entries = []
        with suppress(FileNotFoundError):
            for line in (self.path / LOG).read_bytes().splitlines():
                with suppress(ValueError, KeyError, TypeError):
                    entries += [entry] if (entry := json.loads(line))["step"] >= 0 else []
        return entries

    def rewind_log(self, step: int) -> None:
        """Drop what a killed run logged after its last checkpoint."""
        write_atomically(self.path / LOG, "".join(_log_line(each) for each in self.read_log() if each["step"] <= step))

    def _read_record(self) -> Run:
        values = read_versioned(self.path / RECORD, _FORMAT, OVERWRITE_FIX)
        return Run.checked(values, f"{self.path / RECORD} is damaged", OVERWRITE_FIX)


def _log_line(entry: dict[str, Any]) -> str:
    return json.dumps(entry, ensure_ascii=False) + "\n"


def _flatten(values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= value if isinstance(value, dict) else {key: value}
    return flat
