"""Learning a model's shortlist from its corpus."""

import numpy as np

from nmtx.data.corpus import Corpus, Manifest
from nmtx.data.lexicon import LINKS, Lexicon
from nmtx.system.arrays import Floats, Ints
from nmtx.text.shortlist import Shortlist
from nmtx.text.subwords import WORD_START
from nmtx.text.tokens import FIRST_ORDINARY, PAD

_COMMON, _PARTNERS = 2048, 24  # Half as many common pieces would leave out words such as "couldn't".
_MOST_LINKS = 150_000_000
_LINKS_A_SECOND = 2e6  # Nominal, so that runs repeat.
_SHARE_OF_TIME = 0.03


def is_worth_learning(manifest: Manifest, training_seconds: float) -> bool:
    """A small vocabulary gains nothing. A list from a hurried sample would lack words that the model knows."""
    affordable = max(2 * LINKS, _SHARE_OF_TIME * training_seconds * _LINKS_A_SECOND)
    return manifest.target_vocabulary >= 3 * _COMMON and min(_links(manifest), _MOST_LINKS) <= affordable


def learn_shortlist(corpus: Corpus, sampled: Lexicon) -> Shortlist:
    """`sampled` is the lexicon of a sample, which for a small corpus is all of it."""
    manifest, size = corpus.manifest, corpus.manifest.target_vocabulary
    frequency = sampled.target_frequency.astype(float)
    frequency[:FIRST_ORDINARY] = np.inf
    common = np.sort(np.argsort(-frequency, kind="stable")[:_COMMON])
    lexicons = iter([sampled])
    if sampled.source_frequency.sum() < sum(part.source_tokens for part in manifest.parts):
        shares = min(-int(-_links(manifest) // LINKS), manifest.pairs)
        groups = np.array_split(np.random.default_rng(0).permutation(manifest.pairs), shares)
        lexicons = (Lexicon.of(*corpus.read(rows), manifest) for rows in groups[: _MOST_LINKS // LINKS])
    keys, counts = _spelt_alike(corpus)
    for lexicon in lexicons:
        keys, entries = np.unique(np.append(keys, lexicon.source * size + lexicon.target), return_inverse=True)
        counts = np.bincount(entries, np.append(counts, lexicon.count)).astype(float)

    is_rare = ~np.isin(keys % size, common)
    sources, targets = np.divmod(keys[is_rare], size)
    order = np.lexsort((-counts[is_rare], sources))
    ranks = np.arange(len(order)) - np.searchsorted(sources, sources)
    partners, fits = np.full((manifest.source_vocabulary, _PARTNERS), PAD, np.int32), ranks < _PARTNERS
    partners[sources[fits], ranks[fits]] = targets[order][fits]
    return Shortlist(common.astype(np.int32), partners)


def _spelt_alike(corpus: Corpus) -> tuple[Ints, Floats]:
    """Entries that let any piece be copied, as in a name, with or without a space before it."""
    sources, targets = corpus.vocabularies.source.pieces, corpus.vocabularies.target.pieces
    ids = {piece: token for token, piece in enumerate(targets)}
    keys = [
        token * len(targets) + ids[spelling]
        for token, piece in enumerate(sources)
        for spelling in (piece.lstrip(WORD_START), WORD_START + piece.lstrip(WORD_START))
        if spelling in ids
    ]
    return np.array(keys, np.int64), np.full(len(keys), 1e9)


def _links(manifest: Manifest) -> float:
    """Source token by target token. Sentences vary in length, which adds about a third."""
    return 1.3 * sum(part.source_tokens * part.target_tokens / max(1, part.pairs) for part in manifest.parts)
