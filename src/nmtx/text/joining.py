"""The translations of a line's segments as one line again, written as the target language writes it."""

import re
from collections.abc import Sequence
from functools import cached_property

from nmtx.text import placeholders, stand_ins
from nmtx.text.languages import is_cjk
from nmtx.text.normalize import Normalizer
from nmtx.text.segments import Segment
from nmtx.text.spans import GAP, Span
from nmtx.text.subwords import WORD_START, Subwords

_LINE_BREAK = re.compile("[\0\n\v\f\r\x1c-\x1e\x85\u2028\u2029\ud800-\udfff]")
_STRAY = re.compile("[\ufffd\ufde4-\ufdef]")  # What byte pieces can spell by accident.
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_TO_CJK = str.maketrans(",;:.?!()", "，；：。？！（）")
_FROM_CJK = str.maketrans("、，；：。？！“”「」『』【】", ',,;:.?!""""""[]')


class Joiner:
    def __init__(self, target: Normalizer, subwords: Subwords) -> None:
        self._normalize, self._subwords = target, subwords
        self._is_cjk = is_cjk(target.language)

    def join(self, segments: Sequence[Segment], translations: Sequence[str]) -> str:
        """`translations` has one text for each segment that has ids."""
        items: list[str | Span] = []
        texts, mid_sentence = iter(translations), False
        for segment in segments:
            text = self._normalize(_STRAY.sub("", next(texts))) if segment.ids else ""
            if text and len(segments) == 1 and segment.is_plain:
                return text
            if segment.stand_ins:
                text = stand_ins.to_placeholders(text, segment.stand_ins, segment.spans, self._normalize.language)
            if mid_sentence:
                text = self._lower_first(text)
            if mid_sentence := segment.joint is not None:
                text = text.rstrip(".。,， ") or text
            body = placeholders.resolve(text, segment.spans) if text else self._copy(segment)
            opening, closing = self._punctuate(segment.opening), self._punctuate(segment.closing)
            if self._is_cjk:
                opening, closing = opening.replace('"', "“"), closing.replace('"', "”")
            joint = "" if text.endswith(tuple("?!？！")) else self._punctuate(segment.joint or "")
            items += [*segment.before, "" if self._is_cjk else " ", opening, *body, closing, *segment.after, joint]
        return _LINE_BREAK.sub(" ", placeholders.write(items, self._normalize.language))

    def _copy(self, segment: Segment) -> list[str | Span]:
        first, *rest = map(self._punctuate, segment.text.split(GAP))
        return [first, *(item for pair in zip(segment.spans, rest, strict=True) for item in pair)]

    def _punctuate(self, text: str) -> str:
        if self._is_cjk:
            return text if re.search(r"[0-9]|\.\.", text) else text.translate(_TO_CJK)
        return text.translate(_FROM_CJK)

    def _lower_first(self, text: str) -> str:
        """The model capitalises a clause as if it were a sentence. A name has no lower-case piece, and stays."""
        word = _FIRST_WORD.match(text)
        is_common = word and word[0] != "I" and word[0].istitle() and WORD_START + word[0].lower() in self._pieces
        return text[0].lower() + text[1:] if is_common else text

    @cached_property
    def _pieces(self) -> set[str]:
        return set(self._subwords.pieces)
