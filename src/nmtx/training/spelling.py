"""Pieces that are spelt alike learn together: 图书馆 with 图书, and "answered" with "Answer".

A piece's embedding is trained as its own vector plus those of its features: its characters in Chinese, and its letter
trigrams in other languages. The sum is linear, so only the optimiser needs to know. It gives the table's gradient to
the features, and their updates back to the table, and the model keeps one plain table.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from nmtx.text.languages import HAN
from nmtx.text.subwords import WORD_START
from nmtx.text.tokens import FIRST_ORDINARY

_OWN_SHARE = 0.5  # Of a piece's own update, if it has features.
_MOST_CHARACTERS = 4
_CHINESE = re.compile(f"[{HAN}]")

Weighted = Sequence[tuple[int, float]]


class SpellingFeatures:
    """A sparse matrix A of [pieces, features]."""

    def __init__(self, pieces: Sequence[str], device: torch.device) -> None:
        spelt = [_features(piece) if index >= FIRST_ORDINARY else [] for index, piece in enumerate(pieces)]
        shared = Counter(feature for features in spelt for feature in set(features))
        ids = {feature: index for index, feature in enumerate(sorted(each for each, n in shared.items() if n > 1))}
        by_piece, by_feature = [], defaultdict(list)
        for piece, features in enumerate(spelt):
            kept = [ids[feature] for feature in features if feature in ids]
            by_piece.append([(feature, len(kept) ** -0.5) for feature in kept])
            for feature, weight in by_piece[-1]:
                by_feature[feature].append((piece, weight))
        self.count = max(1, len(ids))
        self.own_shares = torch.tensor([[_OWN_SHARE if row else 1.0] for row in by_piece], device=device)  # [pieces, 1]
        self.to_pieces = _Sums(by_piece, device)  # A x
        self.to_features = _Sums([by_feature[feature] for feature in range(self.count)], device)  # A^T x


class _Sums:
    """Weighted sums of a table's rows. Unlike sparse products, this gives the same bits each time, on any device."""

    def __init__(self, rows: Sequence[Weighted], device: torch.device) -> None:
        self._indices = torch.tensor([index for row in rows for index, _ in row], dtype=torch.int64, device=device)
        self._weights = torch.tensor([weight for row in rows for _, weight in row], device=device)
        self._offsets = torch.tensor([0, *map(len, rows[:-1])], device=device).cumsum(0)

    def __call__(self, table: Tensor) -> Tensor:
        return F.embedding_bag(self._indices, table, self._offsets, mode="sum", per_sample_weights=self._weights)


def _features(piece: str) -> list[str]:
    word = piece.lstrip(WORD_START)
    if _CHINESE.match(word):
        return list(word[:_MOST_CHARACTERS])
    if piece[0] == "<" or not any(map(str.isalpha, word)):  # A byte, a number or punctuation.
        return []
    ended = piece.lower() + "$"
    return [ended[start : start + 3] for start in range(max(1, len(ended) - 2))]
