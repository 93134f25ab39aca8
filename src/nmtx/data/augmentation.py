"""Data augmentation: in each epoch a few pairs are rewritten, to teach what the corpus itself may lack.

Above all that is placeholders: one stands for a word and its translation, or marks stand around a word or phrase.
"""

import itertools
import random
import re

import numpy as np

from nmtx.data.lexicon import Lexicon
from nmtx.data.subword_dropout import SubwordDropout
from nmtx.system.arrays import Ints, Ragged
from nmtx.text.languages import SPACED_CHARACTER, UNSPACED
from nmtx.text.subwords import WORD_START, Subwords
from nmtx.text.tokens import FIRST_ORDINARY, Kind
from nmtx.text.vocabularies import Vocabularies

SHARE = 0.08  # Of pairs, drawn afresh in each epoch.
_PHRASES = 0.03  # Of pairs. Links and emphasis mostly enclose several words.
_LONGEST_PHRASE = 8  # Pieces.
_FRAGMENTS = 0.05  # Of pairs. People type lone words, or no full stop, where a corpus has only sentences.
_CARRIES_ON = re.compile(f"{SPACED_CHARACTER}|['’](?!s)\\w")  # "don" is no word in "don't", but "Tom" is in "Tom's".
_FUNCTION_WORDS = 50  # The commonest pieces, which no term stands in for.
_ARTICLE = re.compile("▁(?:the|an?|d(?:er|ie|as|e[mns])|ein(?:e[mnrs]?)?|l[ea]s?|une?|el|los|una)", re.IGNORECASE)
_NUMERAL = re.compile(
    "▁?(?:[0-9]+|[两二三四五六七八九十百千]+|two|three|four|five|six|seven|eight|nine|ten|twenty|thirty|fifty)",
    re.IGNORECASE,
)

Row = list[int]


class Augmentation:
    def __init__(self, lexicon: Lexicon, vocabularies: Vocabularies, subword_dropout: float = 0.0) -> None:
        self._split_source = SubwordDropout(vocabularies.source, subword_dropout)
        # Less of it here, where it spreads a word's probability over several spellings.
        self._split_target = SubwordDropout(vocabularies.target, subword_dropout / 4)
        self._source, self._target = _Words(vocabularies.source), _Words(vocabularies.target)
        common = set(np.argsort(-lexicon.target_frequency)[:_FUNCTION_WORDS].tolist())
        common = common if np.count_nonzero(lexicon.target_frequency) > 10 * _FUNCTION_WORDS else set()
        self._partners: dict[int, int] = {}
        self._kinds: dict[int, Kind] = {}  # What each source piece with a partner is most like.
        known = set(vocabularies.target.pieces)
        for piece, partner in enumerate(lexicon.partners().tolist()):
            if partner >= 0 and self._source.starts[piece] and self._target.starts[partner]:
                texts = vocabularies.source.pieces[piece], vocabularies.target.pieces[partner]
                if any(map(_NUMERAL.fullmatch, texts)):
                    self._kinds[piece] = Kind.NUMBER
                elif len(texts[1]) > 3 and texts[1].istitle() and texts[1].lower() not in known:
                    self._kinds[piece] = Kind.NAME
                elif partner not in common:
                    self._kinds[piece] = Kind.TERM
                else:
                    continue
                self._partners[piece] = partner
        # A corpus with no numerals or no names must teach those with its other words.
        self._spare_kinds = [Kind.TERM] * 4 + [Kind.NAME] * 2 + [Kind.MARK] * 3
        self._spare_kinds += [Kind.NUMBER] * (1 if Kind.NUMBER in self._kinds.values() else 3)

    def apply(self, source: Ragged, target: Ragged, seed: int) -> tuple[Ragged, Ragged]:
        """The same pairs in another order, a few of them rewritten."""
        dice = random.Random(seed)
        shares = {self._with_placeholders: SHARE, self._with_marked_phrase: _PHRASES, self._fragment: _FRAGMENTS}
        rewrites = [rewrite for rewrite, share in shares.items() for _ in range(round(share * len(source)))]
        chosen = dice.sample(range(len(source)), len(rewrites))
        pairs = [rewrite(source[row], target[row], dice) for rewrite, row in zip(rewrites, chosen, strict=True)]
        rest: Ints = np.delete(np.arange(len(source)), chosen)
        array_dice = np.random.default_rng(seed)
        return (
            self._split_source(source.take(rest) + Ragged.of([pair[0] for pair in pairs]), array_dice),
            self._split_target(target.take(rest) + Ragged.of([pair[1] for pair in pairs]), array_dice),
        )

    def _fragment(self, source: Row, target: Row, dice: random.Random) -> tuple[Row, Row]:
        if dice.random() < 0.25 and (links := self._links(source, target)):
            left, right = dice.choice(links)
            return [source[left]], [target[right]]
        ends = source[-1] in self._source.stops and target[-1] in self._target.stops
        return (source[:-1], target[:-1]) if ends and min(len(source), len(target)) > 1 else (source, target)

    def _with_placeholders(self, source: Row, target: Row, dice: random.Random) -> tuple[Row, Row]:
        links = self._links(source, target)
        if not links or min(source) < FIRST_ORDINARY:
            return source, target
        # Numerals are few, so they go first.
        links.sort(key=lambda link: dice.random() - 0.5 * (self._kinds[source[link[0]]] is Kind.NUMBER))
        first = dice.choice([0, dice.randrange(12)])
        supply = {kind: [kind.ids[(first + n) % len(kind.ids)] for n in range(len(kind.ids))] for kind in Kind}
        sources, targets = [[piece] for piece in source], [[piece] for piece in target]
        for left, right in sorted(links[: dice.choice([1, 1, 1, 2, 2, 4])]):
            kind = self._kinds[source[left]]
            kind = dice.choice(self._spare_kinds) if kind is Kind.TERM or dice.random() < 0.2 else kind
            if kind is not Kind.MARK:
                sources[left] = targets[right] = [supply[kind].pop(0)]
            elif len(supply[kind]) >= 2:
                before = [supply[kind].pop(0)] if dice.random() < 0.7 else []
                after = [supply[kind].pop(0)]
                sources[left], targets[right] = before + sources[left] + after, before + targets[right] + after
            for row, place, words in [(sources, left, self._source), (targets, right, self._target)]:
                if kind is Kind.NAME and place and row[place - 1] and row[place - 1][0] in words.articles:
                    row[place - 1] = []
        return [piece for part in sources for piece in part], [piece for part in targets for piece in part]

    def _with_marked_phrase(self, source: Row, target: Row, dice: random.Random) -> tuple[Row, Row]:
        phrases = _phrases(self._links(source, target))
        clauses = self._source.clauses(source), self._target.clauses(target)
        if len(clauses[0]) == len(clauses[1]) and dice.random() < (0.5 if len(clauses[0]) > 1 else 0.15):
            phrases += [pair for pair in zip(*clauses, strict=True) if _are_alike_in_size(*pair)]
        if not phrases or min(source) < FIRST_ORDINARY:
            return source, target
        left, right = dice.choice(phrases)
        first = dice.choice([0, 0, 1, 2])
        marks = Kind.MARK.ids[first : first + 2]
        return _enclosed(source, left, *marks), _enclosed(target, right, *marks)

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


def _phrases(links: list[tuple[int, int]]) -> list[tuple[range, range]]:
    """Stretches from one link to another, that no other link leaves or enters."""
    found = []
    for (start, one), (end, other) in itertools.combinations(sorted(links), 2):
        left, right = range(start, end + 1), range(min(one, other), max(one, other) + 1)
        is_whole = all((source in left) == (target in right) for source, target in links)
        if is_whole and len(left) <= _LONGEST_PHRASE and _are_alike_in_size(left, right):
            found.append((left, right))
    return found


def _are_alike_in_size(left: range, right: range) -> bool:
    shorter, longer = sorted([len(left), len(right)])
    return shorter > 0 and longer <= 1.4 * shorter + 1.5


def _enclosed(row: Row, phrase: range, opening: int, closing: int) -> Row:
    return [*row[: phrase.start], opening, *row[phrase.start : phrase.stop], closing, *row[phrase.stop :]]


class _Words:
    """What part each piece plays in a word or a sentence."""

    def __init__(self, subwords: Subwords) -> None:
        start = re.compile(f"{WORD_START}\\w+|[0-9]+|[{UNSPACED}]+")
        self.starts = [bool(start.fullmatch(piece)) for piece in subwords.pieces]
        self.articles = {index for index, piece in enumerate(subwords.pieces) if _ARTICLE.fullmatch(piece)}
        self.stops = {index for index, piece in enumerate(subwords.pieces) if piece in (".", "。")}
        self._pauses = {index for index, piece in enumerate(subwords.pieces) if piece in tuple(".。,，?？!！;；")}
        self._pieces = subwords.pieces

    def clauses(self, row: Row) -> list[range]:
        """The places between its commas and stops."""
        bounds = [-1, *(place for place, piece in enumerate(row) if piece in self._pauses), len(row)]
        return [range(start + 1, end) for start, end in itertools.pairwise(bounds) if end > start + 1]

    def ends_word(self, row: Row, place: int) -> bool:
        following = "".join(self._pieces[piece] for piece in row[place + 1 : place + 3])
        return not _CARRIES_ON.match(following)
