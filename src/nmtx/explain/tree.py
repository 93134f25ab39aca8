"""Every hypothesis that a search kept, by watching the real search at work."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nmtx.decode.constraints import Constraints, History
from nmtx.decode.engine import Candidate, Engine
from nmtx.decode.search import Search
from nmtx.system.arrays import Ints
from nmtx.system.workers import Threads
from nmtx.text.tokens import END


class Tree(NamedTuple):
    totals: dict[History, float]  # The log-probability of each hypothesis. A finished one ends with the end token.
    best: History


def search_tree(engine: Engine, source: Sequence[int], constraints: Constraints, beam: int) -> Tree:
    watcher = _Watcher(engine)
    (finished,) = Search(beam).run(watcher, [source], [constraints])
    ended = {(*each.tokens, END): watcher.if_ended[*each.tokens,] for each in finished}
    return Tree(watcher.totals | ended, next(iter(ended)))


class _Watcher:
    """An engine, and its one decoding, that pass everything on."""

    threads: Threads | None = None

    def __init__(self, engine: Engine) -> None:
        self._engine, self.batch_tokens = engine, engine.batch_tokens
        self.totals: dict[History, float] = {(): 0.0}
        self.if_ended: dict[History, float] = {}  # The model's own totals, without what constraints add.
        self._live: list[History] = []

    def start(self, sources: Ints, beam: int, steps: int) -> "_Watcher":
        self._decoding = self._engine.start(sources, beam, steps)
        return self

    def step(self, parents: list[int], tokens: list[int]) -> None:
        live: list[History] = []
        if self._live:
            for parent, token, scores in zip(parents, tokens, self.reconsider(parents, 1, tokens), strict=True):
                live.append((*self._live[parent], token))
                self.totals[live[-1]] = self.totals[self._live[parent]] + scores[token]
        self._live = live or [()]
        self._decoding.step(parents, tokens)
        for history, scores in zip(self._live, self.reconsider(list(range(len(tokens))), 1, [END]), strict=True):
            self.if_ended[history] = self.totals[history] + scores[END]

    def best(self, count: int, margin: float) -> Iterable[Candidate]:
        return self._decoding.best(count, margin)

    def reconsider(self, hypotheses: list[int], count: int, asked: Sequence[int]) -> list[dict[int, float]]:
        return self._decoding.reconsider(hypotheses, count, asked)
