"""Every hypothesis that a search kept, by watching the real search at work."""

from collections.abc import Sequence
from typing import NamedTuple

from nmtx.decode.constraints import Constraints
from nmtx.decode.engine import Array, Engine, EngineWrapper
from nmtx.decode.phrases import History
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.system.arrays import Ints
from nmtx.text.tokens import END


class Tree(NamedTuple):
    totals: dict[History, float]  # The log-probability of each hypothesis. A finished one ends with the end token.
    best: History


def search_tree(engine: TorchEngine, source: Sequence[int], constraints: Constraints, beam: int) -> Tree:
    watcher = _Watcher(engine)
    (finished,) = Search(beam).run(watcher, [source], [constraints])
    ended = {(*each.tokens, END): watcher.if_ended[*each.tokens,] for each in finished}
    return Tree(watcher.totals | ended, next(iter(ended)))


class _Watcher(EngineWrapper):
    """An engine, and its one decoding, that pass everything on."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.totals: dict[History, float] = {(): 0.0}
        self.if_ended: dict[History, float] = {}  # The model's own totals, without what constraints add.
        self._live: list[History] = []
        self._scores: Array = None

    def start(self, sources: Ints, beam: int, steps: int) -> "_Watcher":
        self._decoding = self._engine.start(sources, beam, steps)
        self.pieces = self._decoding.pieces
        return self

    def step(self, parents: Array, tokens: Array, sentences: Array, ranks: Array) -> Array:
        live: list[History] = []
        for parent, token in zip(parents.tolist(), tokens.tolist(), strict=True) if self._live else ():
            live.append((*self._live[parent], token))
            self.totals[live[-1]] = self.totals[self._live[parent]] + float(self._scores[parent, token])
        self._live = live or [()]
        self._scores = self._decoding.step(parents, tokens, sentences, ranks)
        for history, score in zip(self._live, self._scores[:, END].tolist(), strict=True):
            self.if_ended[history] = self.totals[history] + score
        return self._scores + 0  # A copy, for search to change.
