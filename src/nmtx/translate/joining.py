"""The translations of a line's segments as one line again, written as the target language writes it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from nmtx.protect import tags
from nmtx.protect.numbers.spans import without_added_scale
from nmtx.protect.protection import Protection
from nmtx.protect.spans import Marked, Span, flattened, respelt
from nmtx.store.model_folder import Description
from nmtx.text.brackets import without_unpaired
from nmtx.text.languages import counts_in_myriads, is_cjk
from nmtx.text.subwords import WORD_START, Subwords
from nmtx.text.tokens import Kind
from nmtx.translate.segments import Segment
from nmtx.translate.spacing import spaced

_LINE_BREAK = re.compile("[\0\n\v\f\r\x1c-\x1e\x85\u2028\u2029\ud800-\udfff]")
_STRAY = re.compile("[\ufffd\ufde4-\ufdef]")  # What byte pieces can spell by accident.
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_TO_CJK = str.maketrans(",;:.?!()", "，；：。？！（）")
_FROM_CJK = str.maketrans("、，；：。？！“”「」『』【】", ',,;:.?!""""""[]')


class Joiner:
    def __init__(
        self,
        description: Description,
        subwords: Subwords,
        protection: Protection,
        respell: Callable[[str], str] = str,
    ) -> None:
        family, languages = description.family, description.languages
        self._normalize, self._pairs_marks = family.normalizer(languages.target), not family.reads_framing
        self._subwords, self._protection, self._respell = subwords, protection, respell
        self._language, self._is_cjk = languages.target.language, is_cjk(languages.target.language)
        # The span of such a source's number includes its scale, so any scale word that the model adds is wrong.
        self._reads_all_scales = counts_in_myriads(languages.source.language)

    def join(self, segments: Sequence[Segment], translations: Sequence[str]) -> Marked:
        """`translations` has one text for each segment that has ids."""
        texts = [self._normalize(_STRAY.sub("", text)) for text in translations]
        if self._pairs_marks:
            texts = list(map(without_unpaired, texts, (each.masked.text for each in segments if each.ids)))
        if len(segments) == 1 and texts and texts[0] and segments[0].is_plain:
            return (self._respell(texts[0]),)
        items: list[str | Span] = []
        remaining = iter(texts)
        for is_copy, group in groupby(segments, key=lambda segment: bool(segment.copy)):
            if is_copy:
                items += [item for segment in group for item in segment.copy]
            else:
                items += spaced(self._sentences(group, remaining), self._language)
        return respelt(tuple(map(_on_one_line, flattened(items))), self._respell)

    def _sentences(self, segments: Iterable[Segment], texts: Iterator[str]) -> Iterator[str | Span]:
        mid_sentence = False
        for segment in segments:
            text = next(texts) if segment.ids else ""
            body = self._restore(segment, text) if text else self._untranslated(segment)
            if text and mid_sentence and isinstance(body[0], str):
                body[0] = self._lower_first(body[0])
            if (mid_sentence := segment.clause_mark is not None) and text and isinstance(last := body[-1], str):
                body[-1] = last.rstrip(".。,， ") or (last if len(body) == 1 else "")
            opening, closing = self._punctuate(segment.opening), self._punctuate(segment.closing)
            if self._is_cjk:
                opening, closing = opening.replace('"', "“"), closing.replace('"', "”")
            clause_mark = "" if text.endswith(tuple("?!？！")) else self._punctuate(segment.clause_mark or "")
            yield from [
                *segment.before,
                "" if self._is_cjk else " ",
                opening,
                *body,
                closing,
                *segment.after,
                clause_mark,
            ]

    def _restore(self, segment: Segment, text: str) -> list[str | Span]:
        spans = segment.hidden_spans
        items = self._protection.restore(spans, segment.phrases, text)
        if self._reads_all_scales and "兆" not in segment.masked.text:
            for place, (before, item) in enumerate(pairwise(items), start=1):
                if isinstance(before, Span) and before.kind is Kind.NUMBER and isinstance(item, str):
                    items[place] = without_added_scale(item, self._language)
        if sum(isinstance(item, Span) for item in items) < len(spans):  # The others stand in the model's own text.
            return items
        return tags.placed(items, spans)

    def _untranslated(self, segment: Segment) -> list[str | Span]:
        return [self._punctuate(item) if isinstance(item, str) else item for item in segment.masked.items()]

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


def _on_one_line(item: str | Span) -> str | Span:
    if isinstance(item, str):
        return _LINE_BREAK.sub(" ", item)
    return item if item.from_format else item._replace(target=_LINE_BREAK.sub(" ", item.target))
