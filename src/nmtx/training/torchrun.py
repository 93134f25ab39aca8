"""Where this process stands among those that torchrun started. It is needed before torch is imported."""

import os
from typing import NamedTuple


class Place(NamedTuple):
    rank: int = 0
    processes: int = 1
    local_rank: int = 0  # Among those on this host.
    local_processes: int = 1


def torchrun_place() -> Place:
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    return Place(*(int(os.environ[name]) for name in names)) if all(map(os.environ.get, names)) else Place()
