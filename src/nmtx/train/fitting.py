"""Building the parts of an opened run, training, and leaving the model ready."""

import math
import time
from contextlib import closing
from functools import cache, partial

import torch

from nmtx.data.batches import by_length
from nmtx.data.corpus import Corpus
from nmtx.data.lessons import Lessons
from nmtx.data.lexicon import Lexicon
from nmtx.data.packing import packed
from nmtx.data.stream import BatchStream, Pools
from nmtx.decode import onnx_cache
from nmtx.finding import open_model
from nmtx.model.transformer import Transformer
from nmtx.store import StoredModel
from nmtx.train.hardware import Hardware
from nmtx.train.initialize import initialize
from nmtx.train.loop import Loop
from nmtx.train.opening import Opened
from nmtx.train.plan import closing_seconds
from nmtx.train.progress import Schedule
from nmtx.train.report import Reporter, duration
from nmtx.train.run_folder import RunFolder
from nmtx.train.settings import Settings
from nmtx.train.stepper import Stepper
from nmtx.train.summary import conclude
from nmtx.train.validation import Validator


def fit(
    opened: Opened,
    settings: Settings,
    folder: RunFolder,
    hardware: Hardware,
    reporter: Reporter,
    started: float,
) -> bool:
    """False if a signal stopped it."""
    plan, corpus = opened.run.plan, Corpus(opened.corpus)
    torch.set_num_threads(hardware.cores // hardware.side_by_side(plan.recipe.micro_batches))
    lexicon = cache(partial(Lexicon.learn, corpus))
    # A published model has no placeholders to learn, and has met more fragments than we could show it.
    published = corpus.vocabularies.published
    lessons = None if published else Lessons(lexicon(), corpus.vocabularies, plan.recipe.subword_dropout)
    torch.manual_seed(settings.seed)
    if settings.start_from:
        model = open_model(settings.start_from).load(plan.recipe.dropout).train()
    else:
        model = Transformer(plan.network, plan.recipe.dropout)
        initialize(model, corpus, lexicon())
    stepper = Stepper(model, plan.recipe, hardware, settings.seed)
    kept_back = hardware.share(closing_seconds(plan, corpus.manifest, hardware.power()))
    schedule = Schedule(plan, corpus.manifest.epoch_tokens, kept_back)
    validator = Validator(corpus, opened.description, plan.valid_pairs, stepper.threads)
    loop = Loop(model, stepper, schedule, validator, folder, hardware, reporter, started)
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
    pools = Pools(corpus, lessons, tokens, settings.seed, packed if hardware.packs else by_length)
    with closing(BatchStream(pools, progress.position, helped=hardware.packs)) as batches:
        finished = loop.run(batches)
    if not finished:
        loop.log("interrupt")
        reporter.note(f"Stopped at step {progress.step:,}. {folder.path} is usable; the same command resumes.")
        return False
    if hardware.leads:
        onnx_cache.graphs_for(StoredModel(folder.path), model.cpu().eval())
        conclude(loop, reporter)
    return True
