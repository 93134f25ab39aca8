"""What the CPU engine runs."""

from typing import NamedTuple

from nmtx.system.arrays import Ints


class Graphs(NamedTuple):
    encoder: bytes
    step: bytes
    pieces: Ints | None = None  # The ids of the target pieces that a step scores, if it leaves some out.
