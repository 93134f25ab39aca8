"""Which source pieces translate as which target pieces, by IBM Model 1 (Brown et al., 1993)."""

from dataclasses import dataclass

import numpy as np

from nmtx.data.corpus import Corpus, Manifest
from nmtx.system.arrays import Floats, Ints, Ragged

LINKS = 5_000_000  # Source token by target token, over the sampled pairs.
_ROUNDS = 4


@dataclass(frozen=True)
class Lexicon:
    """Entry i: `source[i]` is aligned with `target[i]` about `count[i]` times."""

    source: Ints
    target: Ints
    count: Floats
    source_frequency: Ints  # [source pieces], in the same sample.
    target_frequency: Ints

    @classmethod
    def learn(cls, corpus: Corpus) -> "Lexicon":
        """From a sample."""
        manifest = corpus.manifest
        rows = np.random.default_rng(0).choice(manifest.pairs, min(manifest.pairs, 200_000), replace=False)
        source, target = corpus.read(rows)
        fitting = np.searchsorted(np.cumsum(source.lengths * target.lengths), LINKS)
        order = np.argsort(rows[:fitting])
        return cls.of(source.take(order), target.take(order), manifest)

    @classmethod
    def of(cls, source: Ragged, target: Ragged, manifest: Manifest) -> "Lexicon":
        source_size, target_size = manifest.source_vocabulary, manifest.target_vocabulary
        source_places, target_places = _all_links(source, target)
        keys = source.values[source_places] * target_size + target.values[target_places]
        keys, entries = np.unique(keys, return_inverse=True)
        sources, targets = np.divmod(keys, target_size)
        forward: Floats = np.ones(len(keys))
        backward = forward
        for _ in range(_ROUNDS):
            # A link counts as far as both directions agree on it (Liang et al., 2006).
            shares = [_shares(forward[entries], target_places), _shares(backward[entries], source_places)]
            count = np.bincount(entries, np.sqrt(shares[0] * shares[1])).astype(float)
            forward, backward = _shares(count, sources), _shares(count, targets)
        likely = count > 0.05
        frequencies = (
            np.bincount(source.values, None, source_size),
            np.bincount(target.values, None, target_size),
        )
        return cls(sources[likely], targets[likely], count[likely], *frequencies)

    def partners(self) -> Ints:
        """[source pieces]: the one target piece that nearly always translates each, or -1."""
        rarest = np.minimum(self.source_frequency[self.source], self.target_frequency[self.target])
        commonest = np.maximum(self.source_frequency[self.source], self.target_frequency[self.target])
        sure = np.flatnonzero((rarest >= 2) & (self.count > 0.35 * rarest) & (self.count > 0.1 * commonest))
        sure = sure[np.argsort(self.count[sure])]  # The strongest is written last, and stays.
        partners = np.full(len(self.source_frequency), -1)
        partners[self.source[sure]] = self.target[sure]
        return partners


def _all_links(source: Ragged, target: Ragged) -> tuple[Ints, Ints]:
    """Every source token with every target token of its pair, as places in `values`."""
    pair_of_source = np.repeat(np.arange(len(source)), source.lengths)
    target_places = Ragged(np.arange(len(target.values)), target.offsets).take(pair_of_source)
    return np.repeat(np.arange(len(source.values)), target_places.lengths), target_places.values


def _shares(weights: Floats, groups: Ints) -> Floats:
    return weights / (np.bincount(groups, weights)[groups] + 1e-12)
