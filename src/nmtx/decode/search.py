"""Beam search, written once for both engines. Greedy search is a beam of one.

The engine does the array work and hands over only the few tokens worth a look. Ranking those in plain
Python is as quick as numpy for a large batch, and far quicker for one sentence.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmtx.decode.constraints import LONGEST_LOOP, MOST_FORBIDDEN, Constraints, History
from nmtx.decode.engine import Decoding, Engine
from nmtx.errors import NmtxError
from nmtx.system.arrays import padded
from nmtx.text.tokens import END, FIRST_ORDINARY, PAD, START

PRUNING_MARGIN = 1.5  # In log-probability. A tighter one is faster, but costs BLEU.


class Hypothesis(NamedTuple):
    # Mean log-probability of its tokens, the end included. For a lone word the total, since a mean rewards padding.
    score: float
    tokens: list[int]


@dataclass(slots=True, eq=False)
class _Sentence:
    constraints: Constraints
    finished: list[Hypothesis]  # Each keeps its place in the beam.
    best_score: float = -math.inf  # Of the finished.


_Live = tuple[_Sentence, float, History]  # With its total log-probability.
_Extension = tuple[float, int, int]  # The new total, the live hypothesis's number, and the token.


@dataclass(frozen=True)
class Search:
    beam: int = 4
    margin: float = math.inf  # Drop a hypothesis this far in log-probability behind the best. inf: prune nothing.

    def run(
        self, engine: Engine, sources: Sequence[Sequence[int]], constraints: Sequence[Constraints]
    ) -> list[list[Hypothesis]]:
        """Up to `beam` hypotheses for each source, best first."""
        sentences = [_Sentence(each, []) for each in constraints]
        decoding = engine.start(padded(sources, PAD), self.beam, steps=max(each.longest for each in constraints) + 1)
        live: list[_Live] = [(sentence, 0.0, ()) for sentence in sentences]
        parents, tokens = list(range(len(live))), [START] * len(live)
        while live:
            decoding.step(parents, tokens)
            live, parents, tokens = self._select(live, self._extend(live, decoding))
        if not all(sentence.finished for sentence in sentences):
            raise NmtxError("the model's scores are not finite on this device.", "use `--device cpu`.")
        return [sorted(sentence.finished, reverse=True) for sentence in sentences]

    def _extend(self, live: list[_Live], decoding: Decoding) -> dict[_Sentence, list[_Extension]]:
        """The allowed extensions worth ranking, by sentence."""
        extensions: defaultdict[_Sentence, list[_Extension]] = defaultdict(list)
        blocked = set()
        for number, token, score in decoding.best(self.beam, self.margin):
            sentence, total, history = live[number]
            constraints = sentence.constraints
            usual = token >= FIRST_ORDINARY and len(history) < constraints.relaxed_until
            if (usual and token not in history[-LONGEST_LOOP:]) or constraints.allows(history, token):
                extensions[sentence].append((total + score, number, token))
            else:
                blocked.add(number)
        # A likely token of each of these is forbidden, so look further down their lists.
        numbers = sorted(blocked)
        asked = sorted({token for number in numbers for token in live[number][0].constraints.needed_tokens()})
        further = decoding.reconsider(numbers, self.beam + MOST_FORBIDDEN, asked) if numbers else []
        for number, scores in zip(numbers, further, strict=True):
            sentence, total, history = live[number]
            others = [extension for extension in extensions[sentence] if extension[1] != number]
            allowed = sentence.constraints.filter(history, scores).items()
            extensions[sentence] = others + [(total + score, number, token) for token, score in allowed]
        return extensions

    def _select(
        self, live: list[_Live], extensions: dict[_Sentence, list[_Extension]]
    ) -> tuple[list[_Live], list[int], list[int]]:
        """Keep each sentence's best. Returns those that go on, their parents' numbers, and their new tokens."""
        following: list[_Live] = []
        parents, tokens = [], []
        prunes = self.margin < math.inf
        for sentence, options in extensions.items():
            options.sort(reverse=True)
            floor, endings = options[0][0] - self.margin, []
            for total, number, token in options[: self.beam - len(sentence.finished)]:
                if total < floor:
                    break
                history = (*live[number][2], token)
                if token == END:
                    score = total if sentence.constraints.is_lone_word else total / len(history)
                    sentence.finished.append(Hypothesis(score, list(history[:-1])))
                    sentence.best_score = max(sentence.best_score, score)
                # One that ends as a better one does will stay behind it. So will one that could not
                # beat a finished one even if its next two tokens were certain.
                elif not prunes or (history[-2:] not in endings and total >= sentence.best_score * (len(history) + 2)):
                    endings.append(history[-2:])
                    following.append((sentence, total, history))
                    parents.append(number)
                    tokens.append(token)
        return following, parents, tokens
