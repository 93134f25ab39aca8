"""Building the parts of a run, training, and leaving the model ready."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial

import torch

from nmtx.data.augmentation import Augmentation
from nmtx.data.batches import by_length
from nmtx.data.corpus import Corpus, Manifest
from nmtx.data.lexicon import Lexicon
from nmtx.data.packing import packed
from nmtx.data.shortlisting import is_worth_learning, learn_shortlist
from nmtx.data.stream import BatchStream, Pools, Position
from nmtx.decode.onnx.cache import graphs_for
from nmtx.model.transformer import Transformer
from nmtx.store.lookup import open_model
from nmtx.store.model_folder import StoredModel, save_model
from nmtx.text.shortlist import Shortlist
from nmtx.training.hardware import Hardware
from nmtx.training.initialize import initialize
from nmtx.training.loop import Loop
from nmtx.training.plan import closing_seconds, nominal_seconds
from nmtx.training.reporting.reporter import Reporter, duration
from nmtx.training.reporting.summary import conclude
from nmtx.training.run_folder import Followed, Run
from nmtx.training.schedule import Progress, Schedule
from nmtx.training.spelling import SpellingFeatures
from nmtx.training.startup import ReadyRun
from nmtx.training.step.stepper import Stepper
from nmtx.training.validation import Validator


def fit(ready: ReadyRun, hardware: Hardware, reporter: Reporter) -> bool:
    """False if a signal stopped it."""
    started = time.monotonic() - ready.seconds
    run, settings, folder, corpus = ready.run, ready.settings, ready.folder, Corpus(ready.corpus)
    plan, manifest = run.plan, corpus.manifest
    # A GPU leaves the CPU only small work, and on a shared host idle threads that spin slow it many times over.
    cores = hardware.cores if hardware.device.type == "cpu" else min(hardware.cores, 2)
    torch.set_num_threads(cores // hardware.side_by_side(plan.recipe.micro_batches))
    lexicon = cache(partial(Lexicon.learn, corpus))
    augmentation = None
    if manifest.family.uses_augmentation:
        augmentation = Augmentation(lexicon(), corpus.vocabularies, plan.recipe.subword_dropout)
    torch.manual_seed(settings.seed)
    if parent := folder.path if run.continues else settings.start_from:
        model = open_model(parent).load(plan.recipe.dropout).train()
    else:
        model = Transformer(plan.network, plan.recipe.dropout)
        initialize(model, corpus, lexicon())
    spellings = spellings_of(model, corpus, hardware) if plan.recipe.spelling_features else None
    stepper = Stepper(model, plan.recipe, hardware, settings.seed, spellings)
    kept_back = hardware.share(closing_seconds(plan, manifest, hardware.power()))
    schedule = Schedule(plan, manifest.epoch_tokens, kept_back)
    validator = Validator(corpus, ready.description, plan.valid_pairs, stepper.threads)
    shortlist = _shortlist(ready, corpus, lexicon, hardware) if hardware.leads else None
    save = partial(save_model, folder.path, ready.description, corpus.vocabularies, shortlist=shortlist)
    loop = Loop(
        model, stepper, schedule, validator, folder, save, hardware, reporter, _beginning(run, schedule), started
    )
    _announce(loop, manifest, measures=parent is not None)

    tokens = plan.recipe.batch_tokens // plan.recipe.micro_batches
    pools = Pools(corpus, augmentation, tokens, settings.seed, packed if hardware.packs else by_length)
    with closing(BatchStream(pools, loop.progress.position, helped=hardware.packs)) as batches:
        finished = loop.run(batches)
    if not finished:
        loop.log("interrupt")
        usable = f"{folder.path} is usable; " * ready.is_last
        reporter.note(
            f"Stopped at step {loop.progress.step:,}. {usable}{'t' if usable else 'T'}he same command resumes."
        )
    elif hardware.leads:
        graphs_for(StoredModel(folder.path), model.cpu().eval())
        conclude(loop, corpus, ready)
        if loop.progress.knots and loop.progress.best and not run.continues:
            folder.write_settings(settings, plan, Followed(max(1, loop.progress.best.step), loop.progress.knots))
        folder.finish(run)
    if loop.was_asked_to_stop and not ready.is_last:
        reporter.note("Stopped after this stage. The same command resumes.")
        return False
    return finished


def _shortlist(ready: ReadyRun, corpus: Corpus, lexicon: Callable[[], Lexicon], hardware: Hardware) -> Shortlist | None:
    if ready.run.continues:  # A new one would change the translations of the weights that it started from.
        return StoredModel(ready.folder.path).shortlist()
    seconds = nominal_seconds(ready.settings, ready.run.plan, corpus.manifest, hardware.power())
    # A fine-tuned model knows words that this corpus lacks.
    if ready.settings.start_from or not is_worth_learning(corpus.manifest, seconds):
        return None
    return learn_shortlist(corpus, lexicon())


def spellings_of(model: Transformer, corpus: Corpus, hardware: Hardware) -> dict[str, SpellingFeatures]:
    sides = {
        "source_embedding.weight": corpus.vocabularies.source,
        "target_embedding.weight": corpus.vocabularies.target,
    }
    names = [name for name, _ in model.named_parameters() if name in sides]  # A shared table has one name.
    return {name: SpellingFeatures(sides[name].pieces, hardware.device) for name in names}


def _beginning(run: Run, schedule: Schedule) -> Progress:
    """To train on is to join the schedule of the larger budget, at the point that the finished run had reached."""
    if not (ending := run.continues):
        return Progress()
    progress = Progress(
        step=ending.step,
        tokens=round(ending.epoch * schedule.epoch_tokens),
        position=Position(math.ceil(ending.epoch)),
        seconds=ending.seconds,
        continued_at=ending.step,
    )
    progress.validations = int(schedule.fraction(progress) * run.plan.validations)
    return progress


def _announce(loop: Loop, manifest: Manifest, measures: bool) -> None:
    """`measures` is whether the weights have a quality to begin with."""
    progress, plan, reporter, hardware = loop.progress, loop.schedule.plan, loop.reporter, loop.hardware
    reporter.note(plan.describe(sum(parameter.numel() for parameter in loop.model.parameters()), str(hardware)))
    if plan.valid_pairs < manifest.valid_pairs:
        reporter.note(
            f"Validating on {plan.valid_pairs:,} of the {manifest.valid_pairs:,} pairs, and on all at the end."
        )
    if hardware.leads:
        loop.folder.rewind_log(progress.step if progress.step else -1)
    spent = time.monotonic() - loop.started
    if progress.step:
        verb = "Training on from" if progress.step == progress.continued_at else "Resuming at"
        reporter.note(f"{verb} step {progress.step:,}, after {duration(progress.seconds)}.")
    elif spent + loop.schedule.closing_seconds > (plan.budget.seconds or math.inf) * 0.8:
        reporter.note(
            f"warning: starting took {duration(spent)}, which leaves almost nothing of the time for training. "
            "Give more, or run `nmtx prep` first."
        )
    loop.log("resume" if progress.step else "start", hardware=str(hardware), torch=torch.__version__)
    if measures:
        reporter.note(f"Validation BLEU before: {loop.measure_start().bleu:.1f}")
