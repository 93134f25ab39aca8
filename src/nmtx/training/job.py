"""What every stage of one training command is given."""

from pathlib import Path
from typing import NamedTuple

from nmtx.system.gpu import Device
from nmtx.training.inputs import Inputs
from nmtx.training.plan import Power
from nmtx.training.reporting.reporter import Reporter
from nmtx.training.run_folder import RunFolder
from nmtx.training.settings import Settings


class Job(NamedTuple):
    settings: Settings
    inputs: Inputs
    folder: RunFolder
    scratch: Path
    device: Device
    power: Power
    reporter: Reporter
