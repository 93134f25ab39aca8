"""Beam search on arrays, written once for numpy and torch. Greedy search is a beam of one.

The live hypotheses of all sentences are the rows of one table, so a pruned one costs nothing more.
Shapes: B sentences, N live hypotheses, C candidates, V scored pieces.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmtx.decode.constraints import Constraints
from nmtx.decode.engine import Array, ArrayLibrary, Engine
from nmtx.decode.masks import Masks
from nmtx.errors import NmtxError
from nmtx.system.arrays import padded
from nmtx.text.tokens import END, PAD, START

PRUNING_MARGIN = 1.5  # In log-probability. A tighter one is faster, but costs BLEU.


class Hypothesis(NamedTuple):
    # Mean log-probability of its tokens, the end included. For a lone word the total, since a mean rewards padding.
    score: float
    tokens: list[int]


@dataclass(frozen=True)
class Search:
    beam: int = 4
    margin: float = math.inf  # Drop a hypothesis this far in log-probability behind the best. inf: prune nothing.

    def run(
        self, engine: Engine, sources: Sequence[Sequence[int]], constraints: Sequence[Constraints]
    ) -> list[list[Hypothesis]]:
        """Up to `beam` hypotheses for each source, best first."""
        decoding = engine.start(padded(sources, PAD), self.beam, steps=max(each.longest for each in constraints) + 1)
        batch = engine.arrays, decoding.pieces, constraints
        masks, beams = Masks(*batch), _Beams(self, *batch)
        while len(beams.parents):
            scores = decoding.step(beams.parents, beams.tokens, beams.sentences, beams.ranks)
            masks.apply(scores, beams.parents, beams.histories, beams.sentences)
            beams.extend(scores)
        if not all(found and math.isfinite(found[0].score) for found in beams.finished):
            raise NmtxError("the model's scores are not finite on this device.", "use `--device cpu`.")
        return [sorted(found, reverse=True) for found in beams.finished]


class _Candidates(NamedTuple):
    """Extensions of live hypotheses, each field [C]."""

    parents: Array
    tokens: Array
    sentences: Array
    totals: Array  # Log-probabilities.
    ranks: Array  # Within the sentence.

    def take(self, chosen: Array) -> "_Candidates":
        return _Candidates(*[field[chosen] for field in self])


class _Beams:
    """The live hypotheses, which are the last step's chosen candidates, and the finished ones."""

    def __init__(self, search: Search, arrays: ArrayLibrary, pieces: Array, constraints: Sequence[Constraints]) -> None:
        self._beam, self._margin, self._pieces = search.beam, search.margin, pieces
        self._arrays, self._xp, count = arrays, arrays.xp, len(constraints)
        self.parents = self.sentences = self._arrays.arange(count)
        self.tokens, self.ranks, self._totals = (self._arrays.array([each] * count) for each in (START, 0, 0.0))
        self.histories = self.tokens[:, None]  # [N, steps], from the start token.
        self.finished: list[list[Hypothesis]] = [[] for _ in constraints]
        self._is_lone_word = [each.is_lone_word for each in constraints]
        self._room = self.ranks + self._beam  # [B]. A finished hypothesis keeps its place in the beam.
        self._best_finished = self._totals - math.inf  # [B]

    def extend(self, scores: Array) -> None:
        """By the best tokens of `scores`, [N, V]."""
        parents, tokens = self._arrays.likeliest(scores, self._beam, self._margin)
        totals = self._totals[parents] + scores[parents, tokens]
        found = _Candidates(parents, tokens, self.sentences[parents], totals, self.ranks[parents])
        if has_rivals := self._beam > 1 and len(parents) > 1:
            found = self._best(found)
        goes_on = found.tokens != END
        if not goes_on.all():
            self._finish(found.take(~goes_on))
        if self._beam > 1 and self._margin < math.inf:
            # One that could not beat a finished one even if its next two tokens were certain.
            goes_on &= found.totals >= self._best_finished[found.sentences] * (self.histories.shape[1] + 2)
            if has_rivals:
                self._drop_merged(found, goes_on, scores.shape[1])
        found = found.take(self._in_rows(found.parents, self._xp.where(goes_on)[0]))
        self.parents, self.tokens, self.sentences, self._totals, self.ranks = found
        self.histories = self._xp.concatenate([self.histories[found.parents], found.tokens[:, None]], axis=1)

    def _best(self, found: _Candidates) -> _Candidates:
        """Those that fit in their beam and its margin, in order of sentence and rank."""
        order = (-found.totals).argsort(stable=True)
        order = order[found.sentences[order].argsort(stable=True)]
        sentences, totals = found.sentences[order], found.totals[order]
        leaders = self._xp.searchsorted(sentences, sentences)
        ranks = self._arrays.arange(len(order)) - leaders
        fits = (ranks < self._room[sentences]) & (totals > totals[leaders] - self._margin)
        order = order[fits]
        return _Candidates(found.parents[order], found.tokens[order], sentences[fits], totals[fits], ranks[fits])

    def _drop_merged(self, found: _Candidates, goes_on: Array, pieces: int) -> None:
        """One whose last two tokens are those of a better one will stay behind it."""
        endings = (found.sentences * pieces + self.tokens[found.parents]) * pieces + found.tokens
        for gap in range(1, min(self._beam, len(endings))):
            goes_on[gap:] &= endings[gap:] != endings[:-gap]

    def _in_rows(self, parents: Array, chosen: Array) -> Array:
        """The chosen candidates, reordered so that as many as can stand in their parent's row."""
        if (count := len(chosen)) < 2:
            return chosen
        parents = parents[chosen]
        rows = self._arrays.arange(max(count, len(self.tokens))) * 0 - 1
        rows[parents] = chosen  # Any one child.
        is_left_over = (rows[parents] != chosen) | (parents >= count)
        rows = rows[:count]
        rows[rows < 0] = chosen[is_left_over]
        return rows

    def _finish(self, ended: _Candidates) -> None:
        histories, best = self._pieces[ended.sentences[:, None], self.histories[ended.parents, 1:]], {}
        for sentence, total, tokens in zip(
            ended.sentences.tolist(), ended.totals.tolist(), histories.tolist(), strict=True
        ):
            score = total if self._is_lone_word[sentence] else total / (len(tokens) + 1)
            self.finished[sentence].append(Hypothesis(score, tokens))
            best[sentence] = max(self.finished[sentence]).score
        if self._beam > 1:
            self._room -= self._xp.bincount(ended.sentences, minlength=len(self._room))
            self._best_finished[self._arrays.array(list(best))] = self._arrays.array(list(best.values()))
