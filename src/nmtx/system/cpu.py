"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """The cores this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = cpu_quota(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))
    return max(1, int(min(cores, quota + 0.5)))


def cpu_quota(root: Path, membership: Path) -> float:
    """The tightest CPU quota, in cores, of our control group and those above it."""
    folders = [root, root / "cpu"]
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            own = Path(group.lstrip("/"))
            folders += [root / controllers / part for part in (own, *own.parents)]
    quota = math.inf
    for folder in folders:
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # cgroup v2, v1
            with suppress(OSError, ValueError):  # No such file, or the word "max".
                allowed, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if allowed > 0:
                    quota = min(quota, allowed / period)
    return quota
