"""What can be said about a GPU without importing torch."""

import sys
from typing import Literal

Device = Literal["auto", "cpu", "cuda", "mps"]


def has_cuda_gpu() -> bool:
    """Ask the driver, which takes far less time than importing torch."""
    import ctypes

    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0
