"""What the CPU engine runs."""

from typing import NamedTuple

from nmtx.text.shortlist import Shortlist


class Graphs(NamedTuple):
    encoder: bytes
    step: bytes
    shortlist: Shortlist  # A step scores its common pieces, and then the sentence's rare ones.
    key: str = ""  # If the cache has them.
