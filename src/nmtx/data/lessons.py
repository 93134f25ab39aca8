"""Teaching placeholders on any corpus: swap a word and its translation for one, or put marks around them."""

import random
import re

import numpy as np

from nmtx.arrays import Ints, Ragged
from nmtx.data.lexicon import Lexicon
from nmtx.text.bitext import Vocabularies
from nmtx.text.languages import UNSPACED
from nmtx.text.subwords import WORD_START, Subwords
from nmtx.text.tokens import FIRST_ORDINARY, Kind

SHARE = 0.08  # Of pairs, drawn afresh in each epoch.
_FUNCTION_WORDS = 50  # The commonest pieces, which no name or term stands in for.
_NUMERAL = re.compile(
    "▁?(?:[0-9]+|[两二三四五六七八九十百千]+|two|three|four|five|six|seven|eight|nine|ten|twenty|thirty|fifty)",
    re.IGNORECASE,
)

Row = list[int]


class Lessons:
    def __init__(self, lexicon: Lexicon, vocabularies: Vocabularies) -> None:
        self._source, self._target = _Words(vocabularies.source), _Words(vocabularies.target)
        common = set(np.argsort(-lexicon.target_frequency)[:_FUNCTION_WORDS].tolist())
        common = common if np.count_nonzero(lexicon.target_frequency) > 10 * _FUNCTION_WORDS else set()
        self._partners: dict[int, int] = {}
        self._numerals = set()
        for piece, partner in enumerate(lexicon.partners().tolist()):
            if partner >= 0 and self._source.starts[piece] and self._target.starts[partner]:
                texts = vocabularies.source.pieces[piece], vocabularies.target.pieces[partner]
                if any(map(_NUMERAL.fullmatch, texts)):
                    self._numerals.add(piece)
                elif partner in common:
                    continue
                self._partners[piece] = partner

    def apply(self, source: Ragged, target: Ragged, seed: int) -> tuple[Ragged, Ragged]:
        """The same pairs in another order, a few of them rewritten."""
        dice = random.Random(seed)
        chosen = dice.sample(range(len(source)), round(SHARE * len(source)))
        pairs = [self._rewrite(source[row], target[row], dice) for row in chosen]
        rest: Ints = np.delete(np.arange(len(source)), chosen)
        return (
            source.take(rest) + Ragged.of([pair[0] for pair in pairs]),
            target.take(rest) + Ragged.of([pair[1] for pair in pairs]),
        )

    def _rewrite(self, source: Row, target: Row, dice: random.Random) -> tuple[Row, Row]:
        links = self._links(source, target)
        if not links or min(source) < FIRST_ORDINARY:
            return source, target
        # Numerals are few, so they go first.
        links.sort(key=lambda link: dice.random() - 0.5 * (source[link[0]] in self._numerals))
        links = sorted(links[: dice.choice([1, 1, 1, 2, 2, 4])])
        first = dice.choice([0, dice.randrange(12)])
        supply = {kind: [kind.ids[(first + n) % len(kind.ids)] for n in range(len(kind.ids))] for kind in Kind}
        sources, targets = [[piece] for piece in source], [[piece] for piece in target]
        for left, right in links:
            chance = dice.random()
            if source[left] in self._numerals or chance < (0.05 if self._numerals else 0.3):
                sources[left] = targets[right] = [supply[Kind.NUMBER].pop(0)]
            elif chance < 0.75 or len(supply[Kind.MARK]) < 2:
                sources[left] = targets[right] = [supply[Kind.TERM].pop(0)]
            else:
                before = [supply[Kind.MARK].pop(0)] if chance < 0.95 else []
                after = [supply[Kind.MARK].pop(0)]
                sources[left], targets[right] = (
                    before + sources[left] + after,
                    before + targets[right] + after,
                )
        return [piece for part in sources for piece in part], [piece for part in targets for piece in part]

    def _links(self, source: Row, target: Row) -> list[tuple[int, int]]:
        """Places of whole words that translate each other, where there can be no doubt which."""
        links = {}
        for left, piece in enumerate(source):
            partner = self._partners.get(piece)
            if partner is not None and source.count(piece) == target.count(partner) == 1:
                right = target.index(partner)
                if self._source.ends_word(source, left) and self._target.ends_word(target, right):
                    links[right] = left
        return [(left, right) for right, left in links.items()]


class _Words:
    """Which pieces can begin a word, and which carry one on."""

    def __init__(self, subwords: Subwords) -> None:
        start, carry_on = (
            re.compile(f"{WORD_START}\\w+|[0-9]+|[{UNSPACED}]+"),
            re.compile(f"[^\\W{UNSPACED}]"),
        )
        self.starts = [bool(start.fullmatch(piece)) for piece in subwords.pieces]
        self._carries_on = [bool(carry_on.match(piece)) for piece in subwords.pieces]

    def ends_word(self, row: Row, place: int) -> bool:
        return place + 1 == len(row) or not self._carries_on[row[place + 1]]
