"""Cleaning: which pairs are dropped and why, and the form in which the rest are trained on."""

import hashlib
import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from nmtx import limits
from nmtx.data.chunks import Chunk
from nmtx.families import Family
from nmtx.protect.finder import SpanFinder
from nmtx.system.arrays import Ints
from nmtx.text.normalize import Languages


class Fate(IntEnum):
    KEPT, HELD_OUT, BLANK, FIELDS, TOO_LONG, COPIED, RATIO, DUPLICATE, IN_VALIDATION = range(9)


REASONS = {
    Fate.BLANK: "blank on one side or both",
    Fate.FIELDS: "more cells than the other rows",
    Fate.TOO_LONG: f"over {limits.SENTENCE_CHARACTERS:,} characters or {limits.SENTENCE_PIECES} pieces",
    Fate.COPIED: "source copied as target",
    Fate.RATIO: "one side far longer than the other",
    Fate.DUPLICATE: "duplicate of an earlier pair",
    Fate.IN_VALIDATION: "shares a sentence with validation",
}

# All that `prep` keeps in memory for a pair: 27 bytes. Two-column fields are source and target.
FACTS = np.dtype([("fate", "u1"), ("hash", "u8", 2), ("length", "u2", 2), ("pieces", "u2", 2), ("question", "?", 2)])

# Opens each back-translation, so that the model can tell it from real text (Caswell et al., 2019). In a user's text it
# would be protected as a symbol, so it never reaches the model there.
BACK_TRANSLATION_TAG = "⟲"

_WORST_RATIO = 3.5
_LENGTH_SLACK = 8  # Characters. "Hi." may fairly become a phrase.
_OUR_CHARACTERS = re.compile("[\ufdd0-\ufdef]")


@dataclass(frozen=True)
class Cleaner:
    family: Family
    languages: Languages

    def clean(self, chunk: Chunk) -> np.ndarray:
        """Write the chunk's pairs, normalised and masked, beside it, and return their FACTS."""
        family, sides = self.family, (self.languages.source, self.languages.target)
        codes, normalize_target = (sides[0].language, sides[1].language), family.normalizer(sides[1])
        finder = SpanFinder(family.normalizer(sides[0]), *codes)
        pairs, fates, hashes, lengths, questions = [], [], [], [], []
        for source, target in chunk.read():
            too_long = max(len(source), len(target)) > limits.SENTENCE_CHARACTERS
            masked = finder.mask((_OUR_CHARACTERS.sub("", source),))
            plain, is_copy = masked.as_typed(), source.strip() == target.strip()
            target = normalize_target(_OUR_CHARACTERS.sub("", target))
            untagged = plain.removeprefix(BACK_TRANSLATION_TAG).lstrip()
            if not untagged or not target:
                fates.append(Fate.BLANK)
            elif too_long:
                fates.append(Fate.TOO_LONG)
            else:
                fates.append(Fate.COPIED if is_copy or untagged == target else Fate.KEPT)
            hashes.append(_hash(untagged) + _hash(target))
            lengths.append((min(len(plain), 9999), min(len(target), 9999)))
            questions.append((plain.endswith(("?", "？")), target.endswith(("?", "？"))))
            # The pair's own hash is the seed, so that the result does not depend on the order of the lines.
            pairs.append(
                family.protection.training_pair(masked, target, codes, hashes[-1]) if masked.spans else (plain, target)
            )
        cleaned(chunk).write(pairs)
        facts = np.zeros(len(pairs), FACTS)
        facts["fate"] = fates
        facts["hash"] = np.frombuffer(b"".join(hashes), "<u8").reshape(-1, 2)
        facts["length"] = lengths
        facts["question"] = questions
        return facts


def cleaned(chunk: Chunk) -> Chunk:
    return Chunk(chunk.path.with_suffix(".clean"))


def drop_absurd_ratios(facts: np.ndarray) -> None:
    """Judge each pair's lengths by the ratio that is usual in its own corpus."""
    kept = facts["fate"] == Fate.KEPT
    if kept.any():
        source, target = facts["length"].T.astype(np.float32)
        usual = np.median(target[kept] / source[kept])
        source, target = source * max(usual, 1) + _LENGTH_SLACK, target / min(usual, 1) + _LENGTH_SLACK
        absurd = np.maximum(source, target) > _WORST_RATIO * np.minimum(source, target)
        facts["fate"][kept & absurd] = Fate.RATIO


def drop_duplicates(facts: np.ndarray) -> None:
    rows = np.flatnonzero(facts["fate"] == Fate.KEPT)
    hashes = pair_hashes(facts)[rows]
    order = np.argsort(hashes, kind="stable")
    hashes = hashes[order]
    facts["fate"][rows[order[1:][hashes[1:] == hashes[:-1]]]] = Fate.DUPLICATE


def hold_out(facts: np.ndarray, among: int) -> None:
    """Choose validation pairs from the first `among`, by content, so that line order plays no part."""
    rows: Ints = np.flatnonzero(facts["fate"][:among] == Fate.KEPT)
    size = min(1000, max(len(rows) // 50, min(len(rows) // 10, 50), 1))
    rows = lowest_hashes(facts, rows, 20 * size)
    # Prefer sentences that occur once, so that holding them out costs training nothing more.
    repeats = np.zeros(len(rows), np.int64)
    for hashes in facts["hash"].T:
        found = np.sort(hashes[np.isin(hashes, hashes[rows]) & (facts["fate"] == Fate.KEPT)])
        repeats += found.searchsorted(hashes[rows], "right") - found.searchsorted(hashes[rows])
    facts["fate"][rows[np.argsort(repeats, kind="stable")[:size]]] = Fate.HELD_OUT


def drop_validation_sentences(facts: np.ndarray, valid: np.ndarray) -> None:
    shared = np.isin(facts["hash"][:, 0], valid["hash"][:, 0])
    shared |= np.isin(facts["hash"][:, 1], valid["hash"][:, 1])
    facts["fate"][shared & (facts["fate"] == Fate.KEPT)] = Fate.IN_VALIDATION


def lowest_hashes(facts: np.ndarray, rows: Ints, count: int) -> Ints:
    """A random sample of `rows` that depends only on their text."""
    hashes = pair_hashes(facts)[rows]
    best = np.argpartition(hashes, count)[:count] if count < len(rows) else np.arange(len(rows))
    return rows[best[np.argsort(hashes[best])]]


def pair_hashes(facts: np.ndarray) -> Ints:
    return facts["hash"][:, 0] + facts["hash"][:, 1] * np.uint64(3)


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()
