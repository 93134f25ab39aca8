"""Tuning how this process allocates and frees memory."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
