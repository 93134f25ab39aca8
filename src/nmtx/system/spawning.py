"""Starting worker processes that do not run the user's script again.

Python's "spawn" imports the main module in each worker, so a script that called `nmtx.train` would need an
`if __name__ == "__main__"` guard. Our workers need nothing from it.
"""

import sys
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType


class _Process(SpawnProcess):
    def start(self) -> None:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main


class WithoutMain(SpawnContext):
    Process = _Process
