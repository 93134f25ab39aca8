"""What this process may use: cores, memory allocation and a GPU. Nothing here imports torch."""

import gc
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

Device = Literal["auto", "cpu", "cuda", "mps"]


def usable_cores() -> int:
    """The cores this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = cpu_quota(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))
    return max(1, int(min(cores, quota + 0.5)))


class Place(NamedTuple):
    rank: int = 0
    processes: int = 1
    local_rank: int = 0  # Among those on this host.
    local_processes: int = 1


def torchrun_place() -> Place:
    """This process's place among those that torchrun started."""
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    return Place(*(int(os.environ[name]) for name in names)) if all(map(os.environ.get, names)) else Place()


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


def keep_freed_memory() -> None:
    """Stop glibc from returning each freed tensor to the kernel, only to fault it in again."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(top_pad, 1 << 26)
        libc.mallopt(mmap_threshold, 1 << 25)


@contextmanager
def collection_paused() -> Iterator[None]:
    """Search makes many small objects and no cycles, so looking for garbage among them only takes time."""
    was_enabled = gc.isenabled()
    if was_enabled:  # Else another thread may be about to turn it on, and must have the last word.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def has_cuda_gpu() -> bool:
    """Ask the driver, which takes far less time than importing torch."""
    import ctypes

    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0
