"""Starting worker processes that do not run the user's script again.

Python's "spawn" imports the main module in each worker, so a script that called `nmtx.train` would need an
`if __name__ == "__main__"` guard. Our workers need nothing from it.
"""

import os
import sys
import threading
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

_swapping = threading.Lock()


class _Process(SpawnProcess):
    def start(self) -> None:
        self._starter = os.getpid()
        with _swapping:
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main

    def join(self, timeout: float | None = None) -> None:
        if self._starter == os.getpid():  # At its exit, a forked child would try to join its parent's workers.
            super().join(timeout)


class WithoutMain(SpawnContext):
    Process = _Process
