"""The model folder as training sees it: whose run it holds, how far that came, and its log."""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from nmtx.data import corpus
from nmtx.errors import NmtxError
from nmtx.store.layouts import CHECKPOINT, LOG, MODEL, RECORD, RUN, RUN_FILES
from nmtx.system.files import write_atomically
from nmtx.system.folders import OVERWRITE_FIX, check_replaceable
from nmtx.system.settings import Strict, read_versioned
from nmtx.system.tensors import read_tensors
from nmtx.training.plan import Plan
from nmtx.training.settings import Budget, NetworkSettings, RecipeSettings

_FORMAT = 2
_CORPUS = ".nmtx-corpus"  # The run's own prepared corpus, under a name that no user would give to theirs.


class Request(Strict):
    """What the user asked for. A run resumes only under the same request."""

    data: str  # The corpus's fingerprint.
    start_from: str | None = None  # A digest of the weights.
    seed: int
    network: NetworkSettings
    budget: Budget
    recipe: RecipeSettings

    def differences(self, other: "Request") -> Iterator[str]:
        if self.start_from != other.start_from:
            yield "another `--from` model"
        elif self.data != other.data:
            yield "other data, languages or subword settings"
        old, new = (_flatten(each.model_dump(exclude={"data", "start_from"})) for each in (self, other))
        for key in old:
            if old[key] != new[key]:
                yield f"{key} {'unset' if old[key] is None else old[key]}"


class Run(Strict):
    format: Literal[1, 2] = 2
    request: Request
    plan: Plan
    vocabularies: str | None = None  # Their digest. Format 1 has none.
    finished: bool = False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint, self.corpus = path / CHECKPOINT, path / _CORPUS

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

    def kept_corpus(self, run: Run) -> corpus.Corpus | None:
        """The corpus that an unfinished run prepared for itself. If it is lost, it can be prepared again."""
        with suppress(NmtxError):
            format_1 = self.path / "corpus"
            if (
                run.format == 1
                and not run.finished
                and corpus.Corpus(format_1).manifest.fingerprint == run.request.data
            ):
                self.corpus.mkdir(exist_ok=True)
                for name in corpus.LAYOUT.files:
                    (format_1 / name).replace(self.corpus / name)
                with suppress(OSError):
                    format_1.rmdir()
        with suppress(NmtxError):
            return corpus.Corpus(self.corpus)
        return None

    def require_same(self, earlier: Run, request: Request) -> None:
        if differences := list(earlier.request.differences(request)):
            state = "a finished model" if earlier.finished else "an unfinished run"
            again = f"train on with `--from {self.path} -o NEW`" if earlier.finished else "repeat its command to resume"
            raise NmtxError(
                f"{self.path} holds {state} with different settings: {'; '.join(differences)}.",
                f"{again}, {OVERWRITE_FIX}",
            )

    def begin(self, run: Run) -> None:
        """Replace whatever run was here. Its model stays until the new run saves one."""
        self.checkpoint.unlink(missing_ok=True)
        self.record(run)
        for name in RUN_FILES:
            (self.path / name).unlink(missing_ok=True)
        self.remove_corpus()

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
