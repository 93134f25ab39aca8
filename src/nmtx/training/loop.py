"""The training loop: step, report, validate, save, until the budget ends or the user does."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from nmtx.data.stream import BatchStream
from nmtx.errors import NmtxError
from nmtx.model.transformer import Transformer
from nmtx.store.model_folder import arrays_of
from nmtx.system.tensors import Arrays
from nmtx.training import checkpoint
from nmtx.training.hardware import Hardware
from nmtx.training.reporting.reporter import Reporter, Status
from nmtx.training.run_folder import RunFolder
from nmtx.training.schedule import Progress, Quality, Schedule
from nmtx.training.step.stepper import Stepper
from nmtx.training.validation import Validator

CHECKPOINT_SECONDS = 30.0
_LOGGED_LOSSES = 100  # In a run. Each is the mean since the last, which makes a smooth curve.


@dataclass
class Loop:
    model: Transformer
    stepper: Stepper
    schedule: Schedule
    validator: Validator
    folder: RunFolder
    save_model: Callable[[Arrays], None]
    hardware: Hardware
    reporter: Reporter
    progress: Progress  # Where the run begins, if it has no checkpoint.
    started: float  # On the monotonic clock. Resuming moves it back by the time already spent.

    def __post_init__(self) -> None:
        optimizer = self.stepper.optimizer
        self._best = optimizer.weights.to("cpu", copy=True)
        self._state = optimizer.state() | optimizer.by_name(self._best, "best")
        if self.folder.checkpoint.exists():
            self.progress = checkpoint.restore(self.folder.checkpoint, self._state)
        self.started -= self.progress.seconds
        # Reading the loss or the weights makes the host wait for a GPU, so there it is done more rarely.
        rarer = 1 if self.hardware.device.type == "cpu" else 4
        self._report_seconds, self._checkpoint_seconds = 0.5 * rarer, CHECKPOINT_SECONDS * rarer
        self.was_asked_to_stop = False  # Too late to cut this run short.
        self._losses: list[Tensor] = []
        self._unlogged: list[float] = []
        self._saved_at = self._logged_share = -math.inf

    def measure_start(self) -> Quality:
        """Validate the weights that the run starts from. They stay the best until beaten."""
        if self.progress.before is None:
            self.progress.before = self.progress.best = self._measure()
        return self.progress.before

    def run(self, batches: BatchStream) -> bool:
        """Train, and leave the best weights in the folder. False if a signal ended it first."""
        progress, schedule = self.progress, self.schedule
        with _stop_requests() as stop:
            stopped = self._synchronize(stop)
            if progress.step == 0:
                progress.setup_seconds = progress.seconds
            self._saved_at = self._reported_at = progress.seconds
            self._began = progress.model_copy()
            while not stopped and not schedule.is_over(progress):
                self._step(batches)
                stopped = self._synchronize(stop)
                if progress.seconds - self._reported_at >= self._report_seconds:
                    self._report()
                if schedule.is_over(progress):
                    break
                if schedule.validation_is_due(progress):
                    self._validate()
                    self._save()
                elif progress.seconds - self._saved_at >= self._checkpoint_seconds:
                    self._save()
            if schedule.is_over(progress):  # Perhaps with no step, if resuming used up the last seconds.
                if not progress.history or progress.history[-1].step != progress.step:
                    self._validate()
                self._write_best()
                self.was_asked_to_stop = self._synchronize(stop)
                return True
            self._save()
            self._write_usable_model()
            return False

    def _step(self, batches: BatchStream) -> None:
        progress = self.progress
        micro_batches = batches.take(self.schedule.plan.recipe.micro_batches)
        self._losses.append(self.stepper.update(micro_batches, progress.step + 1, self.schedule.rate(progress)))
        progress.step += 1
        progress.tokens += sum(batch.tokens for batch in micro_batches)
        progress.position = batches.position

    def _synchronize(self, stop: threading.Event) -> bool:
        """Give all processes one clock and one answer to "stop?", so that they decide alike."""
        self.progress.seconds, stopped = self.hardware.largest(time.monotonic() - self.started, stop.is_set())
        return bool(stopped)

    def _report(self) -> None:
        progress, began = self.progress, self._began
        loss = torch.stack(self._losses).mean().item()
        self._losses.clear()
        if not math.isfinite(loss) and not self.stepper.optimizer.weights.isfinite().all():
            raise self._diverged()
        self.stepper.widen_if_overflowing()
        self._reported_at = progress.seconds
        fraction, spent = self.schedule.fraction(progress), progress.seconds - progress.setup_seconds
        status = Status(
            epoch=progress.tokens / self.schedule.epoch_tokens,
            loss=loss,
            bleu=progress.history[-1].bleu if progress.history else None,
            tokens_per_second=(progress.tokens - began.tokens) / max(progress.seconds - began.seconds, 1e-3),
            seconds_left=spent * (1 - fraction) / max(fraction, 1e-9),
        )
        self.reporter.show(fraction, str(status))
        self._unlogged += [loss] * math.isfinite(loss)
        if fraction - self._logged_share >= 1 / _LOGGED_LOSSES and self._unlogged:
            self.log("train", loss=round(fmean(self._unlogged), 4), tokens_per_second=round(status.tokens_per_second))
            self._logged_share, self._unlogged = fraction, []

    def _measure(self) -> Quality:
        quality = self.hardware.share(
            self.validator.measure(self.model, self.progress.step) if self.hardware.leads else None
        )
        if quality is None:
            raise self._diverged()
        self.log("valid", loss=round(quality.loss, 4), bleu=round(quality.bleu, 2))
        return quality

    def _validate(self) -> None:
        progress, quality = self.progress, self._measure()
        is_best = quality.may_replace([progress.before, *progress.history] if progress.before else progress.history)
        if progress.continued_at and progress.before:
            is_best &= quality.bleu >= progress.before.bleu
        self.schedule.record(progress, quality)
        if progress.stalled_at == progress.step and not self.schedule.is_over(progress):
            self.reporter.note("Validation has stopped improving: cooling down, to stop early.")
        if is_best:
            progress.best = quality
            self._best.copy_(self.stepper.optimizer.weights)
            self._write_weights()

    def _save(self) -> None:
        self._saved_at = self.progress.seconds
        if not self.stepper.optimizer.weights.isfinite().all():
            raise self._diverged()
        if self.hardware.leads:
            checkpoint.save(self.folder.checkpoint, self._state, self.progress)

    def _write_usable_model(self) -> None:
        """After a signal. The checkpoint is already saved, so this cannot change how the run ends."""
        best = self.progress.best
        may_replace = self.hardware.leads and not self.progress.continued_at  # A finished model yields only to BLEU.
        if may_replace and (best is None or self.validator.loss(self.model) < best.loss):
            self._write_weights()
        elif best:
            self._write_best()

    def _write_best(self) -> None:
        self.stepper.optimizer.weights.copy_(self._best)
        self._write_weights()

    def _write_weights(self) -> None:
        if self.hardware.leads:
            self.save_model(arrays_of(self.model))

    def log(self, event: str, **facts: object) -> None:
        if self.hardware.leads:
            progress = self.progress
            epoch, seconds = progress.tokens / self.schedule.epoch_tokens, time.monotonic() - self.started
            self.folder.log(event, step=progress.step, epoch=round(epoch, 3), seconds=round(seconds, 1), **facts)

    def _diverged(self) -> NmtxError:
        return NmtxError(
            f"the loss is no longer finite, at step {self.progress.step}. Nothing since then was saved.",
            "lower `recipe.learning_rate` and `recipe.adam_rate` in a `--config` file, and add `--overwrite`.",
        )


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C, SIGTERM and a closed terminal into a request to stop after this step."""
    stop = threading.Event()
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under nohup SIGHUP is ignored, and must stay so.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
