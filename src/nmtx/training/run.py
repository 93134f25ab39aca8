"""A training command from end to end: one run, or several stages that lead up to one."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from nmtx.formats.corpora import Pair
from nmtx.store.model_folder import StoredModel
from nmtx.system.folders import locked_folder, scratch_folder
from nmtx.system.gpu import Device
from nmtx.system.memory import keep_freed_memory
from nmtx.training.inputs import read_inputs
from nmtx.training.job import Job
from nmtx.training.reporting.reporter import Reporter, Silence
from nmtx.training.run_folder import RunFolder
from nmtx.training.settings import Settings
from nmtx.training.startup import ReadyRun, Startup
from nmtx.training.synthetic import Synthesis
from nmtx.training.torchrun import torchrun_place


def train(
    settings: Settings,
    output: Path,
    device: Device = "auto",
    overwrite: bool = False,
    reporter: Reporter | None = None,
    started: float | None = None,  # When the time budget began, on the monotonic clock.
    pairs: Iterable[Pair] | None = None,  # In place of the files in the settings.
) -> None:
    """Raises KeyboardInterrupt, once everything is saved, if a signal stopped it."""
    started = time.monotonic() if started is None else started
    leads = torchrun_place().rank == 0
    reporter = reporter if reporter and leads else Silence()
    with ExitStack() as stack:
        if leads:
            stack.enter_context(locked_folder(output))
            scratch, folder = stack.enter_context(scratch_folder(output)), RunFolder(output)
            inputs = read_inputs(settings, output, scratch, pairs)
            startup = Startup(settings, inputs, folder, overwrite)
        # torch takes seconds to import, so it waits until the input has been read and checked.
        from nmtx.training.fit import fit
        from nmtx.training.hardware import claim_hardware

        hardware = stack.enter_context(claim_hardware(device))
        keep_freed_memory()
        runs: Iterator[ReadyRun] = iter(())
        if leads:
            runs = _ready_runs(
                Job(settings, inputs, folder, scratch, device, hardware.power(), reporter), startup, started
            )
        for ready in hardware.share_each(runs):
            if not fit(ready, hardware, reporter):
                raise KeyboardInterrupt


def _ready_runs(job: Job, startup: Startup, started: float) -> Iterator[ReadyRun]:
    """The leader's work before each run."""
    output, budget = job.folder.path, job.settings.budget
    if startup.has_finished:
        StoredModel(output).load()  # Do not call a damaged model finished.
        job.reporter.note(
            f"{output} has finished training. To train on, give a larger budget; to start again, add `--overwrite`."
        )
        return
    if startup.request.synthetic:
        budget, started = yield from Synthesis(job, startup, started).run()
    ready = startup.open(budget, started, job.scratch, job.power, job.reporter)
    shutil.rmtree(job.scratch)  # It can hold the corpus twice over.
    yield ready
