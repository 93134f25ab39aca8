"""Progress on standard error: a live bar on a terminal, and a plain line now and then elsewhere."""

import sys
import time
from typing import TYPE_CHECKING, Self

from nmtx.cli.common import say

if TYPE_CHECKING:
    from rich.progress import Progress

    from nmtx.training.reporting.reporter import Status

_PLAIN_SECONDS = 30


class Display:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hide()

    def note(self, text: str) -> None:
        self._hide()
        say(text)

    def show(self, fraction: float | None, text: str) -> None:
        if sys.stderr.isatty():
            self._bar = self._bar or _new_bar()
            total = None if fraction is None else 1
            self._bar.update(self._bar.task_ids[0], description=text, total=total, completed=fraction, refresh=True)
        elif time.monotonic() - self._last_line >= _PLAIN_SECONDS:
            self._last_line = time.monotonic()
            say(text if fraction is None else f"{fraction:4.0%}  {text}")

    def _hide(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


class TrainingDisplay(Display):
    def update(self, status: "Status") -> None:
        from nmtx.training.reporting.reporter import duration

        bleu = "-" if status.bleu is None else f"{status.bleu:.1f}"
        self.show(
            status.fraction,
            f"epoch {status.epoch:.1f}  loss {status.loss:.2f}  BLEU {bleu}  "
            f"{status.tokens_per_second:,.0f} tokens/s  {duration(status.seconds_left)} left",
        )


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
