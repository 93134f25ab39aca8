"""What training tells whoever is watching."""

from typing import NamedTuple, Protocol


class Status(NamedTuple):
    epoch: float
    loss: float
    bleu: float | None
    tokens_per_second: float
    seconds_left: float

    def __str__(self) -> str:
        return (
            f"epoch {self.epoch:.1f}  loss {self.loss:.2f}  BLEU {'-' if self.bleu is None else f'{self.bleu:.1f}'}  "
            f"{self.tokens_per_second:,.0f} tokens/s  {duration(self.seconds_left)} left"
        )


class Reporter(Protocol):
    def note(self, text: str) -> None: ...

    def show(self, fraction: float | None, text: str) -> None:
        """Progress, which takes the place of what was shown last."""


class Silence:
    def note(self, text: str) -> None:
        pass

    def show(self, fraction: float | None, text: str) -> None:
        pass


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
