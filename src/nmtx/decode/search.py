"""Beam search, written once for both engines. Greedy search is a beam of one.

Shapes: B sentences, N live hypotheses over all sentences, C candidates for each, M kept extensions.
Hypotheses of one sentence are always next to each other.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from nmtx.arrays import Floats, Ints
from nmtx.decode.rules import Rules
from nmtx.text.tokens import END, START


class Decoding(Protocol):
    """An engine's state for one batch. It begins with one empty hypothesis for each sentence."""

    def step(self, parents: Ints, tokens: Ints) -> None:
        """Make the live hypotheses these [N] earlier ones, each extended by its token."""

    def scores(self, tokens: Ints) -> Floats:
        """[N, C] next tokens -> their log-probabilities."""

    def best(self, count: int, banned: tuple[Ints, Ints] | None) -> tuple[Floats, Ints]:
        """Log-probabilities and ids, each [N, count], of the likeliest next tokens.

        They are chosen from END and the ordinary pieces, less the `banned` (hypothesis, token) pairs.
        It is the last call of a step, and may spoil the scores.
        """


class Engine(Protocol):
    batch_tokens: int  # Source tokens in a batch, for a beam of up to four.
    margin: float  # The `Search.margin` that suits it.
    threads: ThreadPoolExecutor | None  # Runs batches side by side...
    workers: int  # ...this many at a time.

    def start(self, sources: Ints, beam: int, steps: int) -> Decoding:
        """Encode [B, S] padded sources, for at most `beam` hypotheses each and `steps` steps."""


class Hypothesis(NamedTuple):
    score: float  # Mean log-probability of its tokens, the end included.
    tokens: list[int]


@dataclass(frozen=True)
class Search:
    beam: int = 4
    margin: float = math.inf  # Drop a hypothesis this far in log-probability behind its sentence's best.

    def run(self, engine: Engine, sources: Ints, rules: Rules) -> list[list[Hypothesis]]:
        """Up to `beam` hypotheses for each source, best first."""
        count = len(sources)
        decoding = engine.start(sources, self.beam, rules.steps)
        parents: Ints = np.arange(count)
        sentences = parents
        tokens, totals = np.full(count, START), np.zeros(count, np.float32)
        history = np.empty((count, 0), np.int32)
        room = np.full(count, self.beam)  # A finished hypothesis keeps its place in the beam.
        best_finished = np.full(count, -np.inf, np.float32)
        results: list[list[Hypothesis]] = [[] for _ in range(count)]
        while len(tokens):
            decoding.step(parents, tokens)
            scores, candidates = rules.candidates(decoding, sentences, history, self.beam)
            scores += totals[:, None]
            parents, columns = self._select(scores, sentences, room, best_finished)
            tokens, totals, sentences = (
                candidates[parents, columns],
                scores[parents, columns],
                sentences[parents],
            )
            ended = tokens == END
            if ended.any():
                done, done_totals = sentences[ended], totals[ended]
                means = (done_totals / (history.shape[1] + 1)).tolist()
                for sentence, mean, row in zip(done.tolist(), means, history[parents[ended]].tolist(), strict=True):
                    results[sentence].append(Hypothesis(mean, row))
                np.subtract.at(room, done, 1)
                np.maximum.at(best_finished, done, done_totals)
                live = ~ended
                parents, tokens, totals, sentences = (
                    parents[live],
                    tokens[live],
                    totals[live],
                    sentences[live],
                )
            history = np.concatenate([history[parents], tokens[:, None]], axis=1)
            rules.advance(parents, history)
        return [sorted(found, reverse=True) for found in results]

    def _select(self, scores: Floats, sentences: Ints, room: Ints, best_finished: Floats) -> tuple[Ints, Ints]:
        """Row and column in [N, C] `scores` of each sentence's best extensions, each [M]."""
        if self.beam == 1:
            return np.arange(len(scores)), scores.argmax(axis=1)
        leaders = best_finished.copy()
        np.maximum.at(leaders, sentences, scores.max(axis=1))
        rows, columns = (scores > (leaders - self.margin)[sentences, None]).nonzero()
        owners = sentences[rows]
        # `owners` is sorted already, so this only ranks within each sentence.
        order = np.lexsort((-scores[rows, columns], owners))
        order = order[np.arange(len(owners)) - owners.searchsorted(owners) < room[owners]]
        return rows[order], columns[order]
