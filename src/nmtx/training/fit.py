"""Building the parts of a run, training, and leaving the model ready."""

import math
import time
from contextlib import closing
from functools import cache, partial

import torch

from nmtx.data.augmentation import Augmentation
from nmtx.data.batches import by_length
from nmtx.data.corpus import Corpus
from nmtx.data.lexicon import Lexicon
from nmtx.data.packing import packed
from nmtx.data.stream import BatchStream, Pools
from nmtx.decode.onnx.cache import graphs_for
from nmtx.model.transformer import Transformer
from nmtx.store.lookup import open_model
from nmtx.store.model_folder import StoredModel, save_model
from nmtx.training.hardware import Hardware
from nmtx.training.initialize import initialize
from nmtx.training.loop import Loop
from nmtx.training.plan import closing_seconds
from nmtx.training.reporting.reporter import Reporter, duration
from nmtx.training.reporting.summary import conclude
from nmtx.training.run_folder import RunFolder
from nmtx.training.schedule import Schedule
from nmtx.training.settings import Settings
from nmtx.training.startup import ReadyRun
from nmtx.training.step.stepper import Stepper
from nmtx.training.validation import Validator


def fit(
    ready: ReadyRun,
    settings: Settings,
    folder: RunFolder,
    hardware: Hardware,
    reporter: Reporter,
    started: float,
) -> bool:
    """False if a signal stopped it."""
    plan, corpus = ready.run.plan, Corpus(ready.corpus)
    torch.set_num_threads(hardware.cores // hardware.side_by_side(plan.recipe.micro_batches))
    lexicon = cache(partial(Lexicon.learn, corpus))
    augmentation = None
    if corpus.manifest.family.uses_augmentation:
        augmentation = Augmentation(lexicon(), corpus.vocabularies, plan.recipe.subword_dropout)
    torch.manual_seed(settings.seed)
    if settings.start_from:
        model = open_model(settings.start_from).load(plan.recipe.dropout).train()
    else:
        model = Transformer(plan.network, plan.recipe.dropout)
        initialize(model, corpus, lexicon())
    stepper = Stepper(model, plan.recipe, hardware, settings.seed)
    kept_back = hardware.share(closing_seconds(plan, corpus.manifest, hardware.power()))
    schedule = Schedule(plan, corpus.manifest.epoch_tokens, kept_back)
    validator = Validator(corpus, ready.description, plan.valid_pairs, stepper.threads)
    save = partial(save_model, folder.path, ready.description, corpus.vocabularies)
    loop = Loop(model, stepper, schedule, validator, folder, save, hardware, reporter, started)
    progress = loop.progress

    reporter.note(plan.describe(sum(parameter.numel() for parameter in model.parameters()), str(hardware)))
    if hardware.leads:
        folder.rewind_log(progress.step if progress.step else -1)
    if progress.step:
        reporter.note(f"Resuming at step {progress.step:,}, after {duration(progress.seconds)}.")
    elif (spent := time.monotonic() - started) + kept_back > (plan.budget.seconds or math.inf) * 0.8:
        reporter.note(
            f"warning: starting took {duration(spent)}, which leaves almost nothing of the time for training. "
            "Give more, or run `nmtx prep` first."
        )
    loop.log("resume" if progress.step else "start", hardware=str(hardware), torch=torch.__version__)
    if settings.start_from:
        reporter.note(f"Validation BLEU before fine-tuning: {loop.measure_start().bleu:.1f}")

    tokens = plan.recipe.batch_tokens // plan.recipe.micro_batches
    pools = Pools(corpus, augmentation, tokens, settings.seed, packed if hardware.packs else by_length)
    with closing(BatchStream(pools, progress.position, helped=hardware.packs)) as batches:
        finished = loop.run(batches)
    if not finished:
        loop.log("interrupt")
        reporter.note(f"Stopped at step {progress.step:,}. {folder.path} is usable; the same command resumes.")
        return False
    if hardware.leads:
        graphs_for(StoredModel(folder.path), model.cpu().eval())
        conclude(loop, reporter)
    return True
