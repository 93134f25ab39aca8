"""What a finished run tells the user."""

import shlex
import time
from collections.abc import Iterator

from nmtx.store.layouts import CURVE, DEFAULT_FOLDER
from nmtx.system.files import write_atomically
from nmtx.system.terminal import harmless
from nmtx.training.loop import Loop
from nmtx.training.reporting.curve import Curve
from nmtx.training.reporting.reporter import Reporter, duration

_SAMPLES = 3
_SAMPLE_CHARACTERS = 160


def conclude(loop: Loop, reporter: Reporter) -> None:
    progress, plan, folder = loop.progress, loop.schedule.plan, loop.folder
    assert progress.best
    curve = Curve(folder.read_log())
    write_atomically(folder.path / CURVE, curve.svg())
    reporter.note("\n".join(["", curve.text(), "", *_samples(loop)]))

    seconds, epochs = time.monotonic() - loop.started, progress.tokens / loop.schedule.epoch_tokens
    loop.log("finish", best_step=progress.best.step, bleu=round(progress.best.bleu, 2))
    if progress.stalled_at is not None and loop.schedule.fraction(progress) < 1:
        reporter.note("Stopped early: validation had stopped improving.")
    elif plan.stops_early and seconds < 0.9 * (plan.budget.seconds or 0):
        reporter.note(f"Stopped early: a corpus of this size has nothing more to teach after {epochs:.0f} epochs.")
    if progress.before and not progress.best.step:
        reporter.note("Fine-tuning made validation worse, so the weights that it started from were kept.")
    change = f"{progress.before.bleu:.1f} before, {progress.best.bleu:.1f} after" if progress.before else ""
    reporter.note(
        f"Trained for {progress.step:,} steps ({epochs:.1f} epochs) in {duration(seconds)}. "
        f"Validation BLEU, greedy: {change or f'{progress.best.bleu:.1f}'}, at step {progress.best.step:,}."
    )
    option = "" if folder.path == DEFAULT_FOLDER else f" -m {shlex.quote(str(folder.path))}"
    reporter.note(f"The model is in {folder.path}, with its {CURVE}. Try it: `nmtx translate{option} --text TEXT`")


def _samples(loop: Loop) -> Iterator[str]:
    yield "Samples from validation:"
    for sample in loop.validator.samples(loop.model, _SAMPLES):
        for label, text in zip(("source", "model", "reference"), sample, strict=True):
            yield f"  {label:10} {harmless(text[:_SAMPLE_CHARACTERS])}{'…' * (len(text) > _SAMPLE_CHARACTERS)}"
        yield ""
