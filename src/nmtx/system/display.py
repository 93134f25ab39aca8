"""Progress on standard error: a bar on a terminal, one changing line in a notebook, and plain lines elsewhere."""

import sys
import time
from typing import TYPE_CHECKING, Self

from nmtx.system.terminal import say

if TYPE_CHECKING:
    from rich.progress import Progress


_PLAIN_SECONDS = 30


class Display:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = time.monotonic()
        self._in_a_notebook, self._shown = type(sys.stderr).__module__.startswith("ipykernel"), ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hide()

    def note(self, text: str) -> None:
        self._hide()
        print(text, flush=True) if self._in_a_notebook else say(text)  # A notebook paints standard error red.

    def show(self, fraction: float | None, text: str) -> None:
        line = text if fraction is None else f"{fraction:4.0%}  {text}"
        if self._in_a_notebook:
            print(f"\r{line:{len(self._shown)}}", end="", flush=True)
            self._shown = line
        elif sys.stderr.isatty():
            self._bar = self._bar or _new_bar()
            total = None if fraction is None else 1
            self._bar.update(self._bar.task_ids[0], description=text, total=total, completed=fraction, refresh=True)
        elif time.monotonic() - self._last_line >= _PLAIN_SECONDS:
            self._last_line = time.monotonic()
            say(line)

    def _hide(self) -> None:
        if self._shown:
            print(f"\r{'':{len(self._shown)}}\r", end="")
            self._shown = ""
        if self._bar:
            self._bar.stop()
            self._bar = None


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    bar = Progress(
        BarColumn(bar_width=12),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
