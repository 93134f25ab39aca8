"""All that search needs from an engine."""

from collections.abc import Sequence
from typing import Any, Protocol

from nmtx.system.arrays import Ints
from nmtx.system.workers import Threads

Array = Any  # numpy's or torch's. Search uses only what both spell alike.


class ArrayLibrary(Protocol):
    """numpy, or torch on some device."""

    xp: Any  # The module.

    def array(self, values: Sequence[Any] | Ints) -> Array:
        """With floats in 32 bits."""

    def arange(self, count: int) -> Array: ...

    def likeliest(self, scores: Array, count: int, margin: float) -> tuple[Array, Array]:
        """Rows and columns: at least each row's `count` best, as far as they are within `margin` of its best."""


class Decoding(Protocol):
    """The state of one batch. It begins with one empty hypothesis for each sentence."""

    # [B, V]: the target pieces that it scores for each sentence. Its tokens are places in this table.
    # The controls and placeholders come first, so for those a place is an id.
    pieces: Array

    def step(self, parents: Array, tokens: Array, sentences: Array, ranks: Array) -> Array:
        """Extend these earlier hypotheses, each by its token. Returns the next token's log-probabilities, [N, V].

        A hypothesis that has children leaves its row to one of them, if the row is among the N. So only the few
        that branch are copied. `ranks` are below the beam, and differ within a sentence. Search may change the result.
        """


class Engine(Protocol):
    arrays: ArrayLibrary
    batch_tokens: int  # Source tokens in a batch, for a beam of up to four.
    threads: Threads | None  # To run batches side by side.
    cache_key: str  # By which another process can load the same engine, or empty.

    def start(self, sources: Ints, beam: int, steps: int) -> Decoding:
        """Encode [sentences, length] padded sources, for at most `beam` hypotheses each and `steps` steps."""


class EngineWrapper:
    """For a subclass that watches or limits another engine."""

    def __init__(self, engine: Engine) -> None:
        self.arrays, self.batch_tokens = engine.arrays, engine.batch_tokens
        self.threads, self._engine = engine.threads, engine
        self.cache_key = ""  # Another process would get past the wrapper.
