"""The model folder as training sees it: whose run it holds, how far that came, and its log."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from nmtx import store
from nmtx.data import corpus
from nmtx.errors import NmtxError
from nmtx.files import write_atomically
from nmtx.folders import refuse_foreign
from nmtx.schema import Strict, holds_keys, read_versioned
from nmtx.tensors import read_tensors
from nmtx.train.plan import Plan
from nmtx.train.settings import Budget, NetworkSettings, RecipeSettings

RUN, CHECKPOINT, SETTINGS, CORPUS = "run.yaml", "checkpoint.safetensors", "settings.yaml", "corpus"
LOG, CURVE = "log.jsonl", "learning-curve.svg"
_FILES = (CHECKPOINT, *store.FILES, LOG, CURVE, SETTINGS, corpus.REPORT)
_START_AGAIN = "add `--overwrite` to replace it, or name another folder with `-o`."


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
    format: Literal[1] = 1
    request: Request
    plan: Plan
    finished: bool = False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint, self.corpus = path / CHECKPOINT, path / CORPUS

    def earlier_run(self, overwrite: bool) -> Run | None:
        """The run that the folder holds. With `overwrite`, only one that could go on from its checkpoint."""
        if not self._is_ours():
            refuse_foreign(self.path, (*_FILES, RUN, CORPUS))
            return None
        if overwrite:
            with suppress(NmtxError, OSError):
                read_tensors(self.checkpoint, "")
                run = self.earlier_run(overwrite=False)
                return None if run and run.finished else run
            return None
        if not (self.path / RUN).exists():
            raise NmtxError(f"{self.path} already holds a model.", _START_AGAIN)
        values = read_versioned(self.path / RUN, 1, _START_AGAIN)
        return Run.checked(values, f"{self.path / RUN} is damaged", _START_AGAIN)

    def require_same(self, earlier: Run, request: Request) -> None:
        if differences := list(earlier.request.differences(request)):
            state = "a finished model" if earlier.finished else "an unfinished run"
            again = f"train on with `--from {self.path} -o NEW`" if earlier.finished else "repeat its command to resume"
            raise NmtxError(
                f"{self.path} holds {state} with different settings: {'; '.join(differences)}.",
                f"{again}, {_START_AGAIN}",
            )

    def begin(self, run: Run) -> None:
        """Replace whatever run was here. The record is written before any file that it accounts for."""
        for name in (CHECKPOINT, store.WEIGHTS):
            (self.path / name).unlink(missing_ok=True)
        self.record(run)
        for name in _FILES:
            (self.path / name).unlink(missing_ok=True)
        self.remove_corpus()

    def record(self, run: Run) -> None:
        write_atomically(self.path / RUN, run.to_yaml())

    def finish(self, run: Run) -> None:
        self.record(run.model_copy(update={"finished": True}))
        self.checkpoint.unlink(missing_ok=True)
        self.remove_corpus()

    def remove_corpus(self) -> None:
        for name in reversed(corpus.FILES):
            (self.corpus / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.corpus.rmdir()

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

    def _is_ours(self) -> bool:
        return holds_keys(self.path / RUN, {"format", "request", "plan"}) or holds_keys(
            self.path / store.CONFIG, {"format", "network", "long_source"}
        )


def _log_line(entry: dict[str, Any]) -> str:
    return json.dumps(entry, ensure_ascii=False) + "\n"


def _flatten(values: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= value if isinstance(value, dict) else {key: value}
    return flat
