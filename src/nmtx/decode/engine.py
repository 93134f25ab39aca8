"""All that search needs from an engine."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from nmtx.system.arrays import Ints
from nmtx.system.workers import Threads

Candidate = tuple[int, int, float]  # A live hypothesis's number, a next token, and its log-probability.


class Decoding(Protocol):
    """The state of one batch. It begins with one empty hypothesis for each sentence."""

    def step(self, parents: list[int], tokens: list[int]) -> None:
        """Make the live hypotheses these earlier ones, each extended by its token."""

    def best(self, count: int, margin: float) -> Iterable[Candidate]:
        """At least each hypothesis's `count` likeliest tokens, as far as they are within `margin` of its best."""

    def reconsider(self, hypotheses: list[int], count: int, asked: Sequence[int]) -> list[dict[int, float]]:
        """For some hypotheses, the log-probabilities of their `count` likeliest tokens and of the `asked` ones."""


class Engine(Protocol):
    batch_tokens: int  # Source tokens in a batch, for a beam of up to four.
    threads: Threads | None  # To run batches side by side.

    def start(self, sources: Ints, beam: int, steps: int) -> Decoding:
        """Encode [sentences, length] padded sources, for at most `beam` hypotheses each and `steps` steps."""
