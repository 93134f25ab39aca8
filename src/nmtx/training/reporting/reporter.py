"""What training tells whoever is watching."""

from typing import NamedTuple, Protocol


class Status(NamedTuple):
    fraction: float
    epoch: float
    loss: float
    bleu: float | None
    tokens_per_second: float
    seconds_left: float


class Reporter(Protocol):
    def note(self, text: str) -> None: ...

    def update(self, status: Status) -> None: ...


class Silence:
    def note(self, text: str) -> None:
        pass

    def update(self, status: Status) -> None:
        pass


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
