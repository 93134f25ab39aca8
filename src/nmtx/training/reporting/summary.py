"""What a finished run tells the user."""

import shlex
import time
from collections.abc import Iterator, Sequence

from nmtx.data.corpus import Corpus
from nmtx.formats.corpora import Pair
from nmtx.metrics import Scorer
from nmtx.store.layouts import CURVE, DEFAULT_FOLDER
from nmtx.system.files import write_atomically
from nmtx.system.gpu import Device
from nmtx.system.terminal import harmless
from nmtx.training.loop import Loop
from nmtx.training.reporting.curve import Curve
from nmtx.training.reporting.reporter import duration
from nmtx.training.startup import ReadyRun
from nmtx.translate.translator import Translator

_SAMPLES = 3
_SAMPLE_CHARACTERS = 160
_TIMED_SENTENCES = 500  # More could start worker processes, which takes longer than a student needs.


def conclude(loop: Loop, corpus: Corpus, ready: ReadyRun) -> None:
    """Scores the saved model on the whole validation set, as `translate --beam 1` would run it."""
    progress, folder, reporter, valid = loop.progress, loop.folder, loop.reporter, corpus.valid
    settings, is_brief = ready.settings, not ready.is_last
    assert progress.best
    if not is_brief:
        curve = Curve(folder.read_log())
        write_atomically(folder.path / CURVE, curve.svg())
        reporter.note("\n".join(["", curve.text(), "", *_samples(loop)]))
    device: Device = "cpu" if loop.hardware.device.type == "cpu" else "auto"
    bleu, speed = _score(Translator(folder.path, device=device), valid, 1)
    loop.log("finish", best_step=progress.best.step, bleu=round(bleu, 2))
    for remark in _remarks(loop):
        reporter.note(remark)
    seconds, epochs = time.monotonic() - loop.started, progress.tokens / loop.schedule.epoch_tokens
    reporter.note(
        f"Trained for {progress.step:,} steps ({epochs:.1f} epochs) in {duration(seconds)}. The weights of step "
        f"{progress.best.step:,} score {bleu:.1f} BLEU on the {len(valid):,} validation pairs, with greedy search."
    )
    if settings.teacher:
        teacher = Translator(settings.teacher, device=device, to=ready.teacher_target)
        teachers_bleu, teachers_speed = _score(teacher, valid, 4)
        reporter.note(f"  teacher, beam 4  BLEU {teachers_bleu:5.1f}  {teachers_speed:7,.0f} sentences a second")
        reporter.note(f"  student, greedy  BLEU {bleu:5.1f}  {speed:7,.0f} sentences a second")
        if len(corpus.manifest.parts) == 1 and not settings.valid:
            reporter.note("The references were the teacher's own translations. For true scores, give `--valid`.")
    if not is_brief:
        option = "" if folder.path == DEFAULT_FOLDER else f" -m {shlex.quote(str(folder.path))}"
        reporter.note(f"The model is in {folder.path}, with its {CURVE}. Try it: `nmtx translate{option} --text TEXT`")


def _score(translator: Translator, valid: Sequence[Pair], beam: int) -> tuple[float, float]:
    """BLEU, and sentences a second."""
    sources, references = zip(*valid, strict=True)
    with translator:
        began = time.perf_counter()
        translations = translator.translate(sources[:_TIMED_SENTENCES], beam)
        speed = len(translations) / (time.perf_counter() - began)
        translations += translator.translate(sources[_TIMED_SENTENCES:], beam)
    return Scorer([references]).bleu(translations), speed


def _remarks(loop: Loop) -> Iterator[str]:
    progress, plan = loop.progress, loop.schedule.plan
    if progress.stalled_at is not None and loop.schedule.fraction(progress) < 1:
        yield "Stopped early: validation had stopped improving."
    elif plan.stops_early and time.monotonic() - loop.started < 0.9 * (plan.budget.seconds or 0):
        yield f"Stopped early: a corpus of this size has nothing more to teach after {plan.budget.epochs:g} epochs."
    if progress.continued_at and progress.step == progress.continued_at:
        yield "The budget left no time for another step. To train on, give a larger one."
    elif progress.before and progress.best:
        is_kept = progress.best.step == progress.before.step
        now = progress.history[-1] if is_kept else progress.best
        yield (
            f"On the {plan.valid_pairs:,} pairs that training watched, BLEU was {progress.before.bleu:.1f} before, "
            f"and {now.bleu:.1f} after."
        )
        if is_kept:
            yield "Training made validation worse, so the weights that it started from were kept."


def _samples(loop: Loop) -> Iterator[str]:
    yield "Samples from validation:"
    for sample in loop.validator.samples(loop.model, _SAMPLES):
        for label, text in zip(("source", "model", "reference"), sample, strict=True):
            yield f"  {label:10} {harmless(text[:_SAMPLE_CHARACTERS])}{'…' * (len(text) > _SAMPLE_CHARACTERS)}"
        yield ""
