"""`nmtx train` from end to end."""

import time
from contextlib import ExitStack
from pathlib import Path

from nmtx.files import scratch_folder
from nmtx.folders import claimed
from nmtx.machine import Device, keep_freed_memory, torchrun_place
from nmtx.train.opening import Opening
from nmtx.train.report import Reporter, Silence
from nmtx.train.run_folder import RunFolder
from nmtx.train.settings import Settings


def train(
    settings: Settings,
    output: Path,
    device: Device = "auto",
    overwrite: bool = False,
    reporter: Reporter | None = None,
    started: float | None = None,  # When the time budget began, on the monotonic clock.
) -> None:
    """Raises KeyboardInterrupt, once everything is saved, if a signal stopped it."""
    started = time.monotonic() if started is None else started
    leads = torchrun_place().rank == 0
    reporter = reporter if reporter and leads else Silence()
    folder, opening, opened = RunFolder(output), None, None
    with ExitStack() as stack:
        if leads:
            stack.enter_context(claimed(output))
        with ExitStack() as scratch:
            if leads:
                opening = Opening(settings, folder, overwrite, scratch.enter_context(scratch_folder(output)))
            # torch takes seconds to import, so it waits until the input has been read and checked.
            from nmtx.train.fitting import fit
            from nmtx.train.hardware import claim_hardware

            hardware = stack.enter_context(claim_hardware(device))
            try:
                opened = opening.open(hardware.power(), reporter) if opening else None
            finally:
                opened = hardware.share(opened)  # After the leader's error, the others end quietly.
        if opened is None:
            return
        keep_freed_memory()
        if not fit(opened, settings, folder, hardware, reporter, started):
            raise KeyboardInterrupt
        if leads:
            folder.finish(opened.run)
