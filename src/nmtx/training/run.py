"""`nmtx train` from end to end."""

import time
from contextlib import ExitStack
from pathlib import Path

from nmtx.system.folders import locked_folder, scratch_folder
from nmtx.system.gpu import Device
from nmtx.system.memory import keep_freed_memory
from nmtx.training.reporting.reporter import Reporter, Silence
from nmtx.training.run_folder import RunFolder
from nmtx.training.settings import Settings
from nmtx.training.startup import Startup
from nmtx.training.torchrun import torchrun_place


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
    folder, startup, ready = RunFolder(output), None, None
    with ExitStack() as stack:
        if leads:
            stack.enter_context(locked_folder(output))
        with ExitStack() as scratch:
            if leads:
                startup = Startup(settings, folder, overwrite, scratch.enter_context(scratch_folder(output)))
            # torch takes seconds to import, so it waits until the input has been read and checked.
            from nmtx.training.fit import fit
            from nmtx.training.hardware import claim_hardware

            hardware = stack.enter_context(claim_hardware(device))
            try:
                ready = startup.open(hardware.power(), reporter) if startup else None
            finally:
                ready = hardware.share(ready)  # After the leader's error, the others end quietly.
        if ready is None:
            return
        keep_freed_memory()
        if not fit(ready, settings, folder, hardware, reporter, started):
            raise KeyboardInterrupt
        if leads:
            folder.finish(ready.run)
