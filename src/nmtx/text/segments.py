"""A line as the segments that the model translates."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from nmtx import limits
from nmtx.text import arrival, placeholders
from nmtx.text.bitext import Languages, Vocabularies
from nmtx.text.glossary import Glossary
from nmtx.text.languages import LETTER, is_cjk
from nmtx.text.masking import SpanFinder
from nmtx.text.sentences import cut_sentence, split_sentences
from nmtx.text.spans import GAP, Span
from nmtx.text.tokens import Kind

_FULL_WIDTH_WORD = re.compile("[０-９Ａ-Ｚａ-ｚ](?:[\uff01-\uff5e]*[０-９Ａ-Ｚａ-ｚ％])?")
_CLAUSE_MARKS = ",;:、，；："
_GAP_AND_MARKS = re.compile(f"{GAP}[\"'”’」』》)】]*[{_CLAUSE_MARKS}]?")
_BULLET = re.compile("[-–—•·*#>]+ ?")
_DIGIT = re.compile("[0-9]")
_TRAILING = "…~"
_PAIRS = {"“": "”", '"': '"', "「": "」", "『": "』", "(": ")", "[": "]", "【": "】"}


@dataclass(slots=True)
class Segment:
    text: str  # With a GAP for each span.
    spans: Sequence[Span] = ()
    ids: Sequence[int] = ()  # What the model reads. A segment with no words has none, and is copied.
    before: Sequence[Span] = ()  # Marks around the whole segment, which the model need not see.
    after: Sequence[Span] = ()
    opening: str = ""  # Likewise a bullet, an ellipsis, and quotes or brackets around it all.
    closing: str = ""
    joint: str | None = None  # If its sentence goes on: the clause mark at the cut, or "".
    # For a published model:
    language_tag: str = ""
    stand_ins: Sequence[str] = ()  # If given, what it reads for each span, and must write.

    @property
    def is_plain(self) -> bool:
        return not (self.spans or self.before or self.after or self.opening or self.closing)


class Segmenter:
    def __init__(
        self, languages: Languages, vocabularies: Vocabularies, long_source: int, glossary: Glossary | None
    ) -> None:
        self._source, self._target = languages.source.language, languages.target.language
        self._vocabularies = vocabularies
        # A model starts to leave things out well before the length of its longest training sentences.
        self._longest = min(max(long_source * 3 // 2, 32), limits.SENTENCE_PIECES)
        self._comfortable = min(max(long_source * 2 // 3, 14), self._longest)
        # With one vocabulary the model copies names itself.
        is_unknown = None if vocabularies.shared else self._is_unknown
        self._finder = SpanFinder(languages.source, self._target, glossary, is_unknown)

    def split(self, lines: Sequence[str]) -> list[list[Segment]]:
        split = list(map(self._sentences, lines))
        self._encode([segment for segments in split for segment in segments])
        for index, segments in enumerate(split):
            if not all(map(self._fits, segments)):
                split[index] = [part for segment in segments for part in self._cut(segment)]
        return split

    def keeps(self, segment: Segment, translation: str) -> bool:
        """Whether no number was lost, and no two arguments changed roles."""
        in_order = len(segment.spans) < 2 or placeholders.keeps_arguments_in_order(translation, segment.spans)
        return in_order and self._keeps_numbers(segment, translation)

    def stricter(self, segment: Segment, translation: str) -> list[Segment]:
        """What to translate instead of a segment that its translation did not keep."""
        again = self._with_lost_numbers_masked(segment, translation)
        texts = _by_argument(again)
        if len(texts) > 1:
            return [part for clause in self._in_parts(again, texts) for part in self._cut(clause)]
        self._encode([again])
        return self._cut(again)

    def _keeps_numbers(self, segment: Segment, translation: str) -> bool:
        """The model may word a small number or a date as it likes, but may not lose it."""
        return not _DIGIT.search(segment.text) or arrival.keeps_numbers(segment.text, translation, self._target)

    def _with_lost_numbers_masked(self, segment: Segment, translation: str) -> Segment:
        if self._keeps_numbers(segment, translation):
            return replace(segment)
        text, spans = self._finder.mask_small_numbers(segment.text, segment.spans)
        return replace(segment, text=text, spans=spans)

    def _sentences(self, line: str) -> list[Segment]:
        text, spans = self._finder.mask(line)
        if not LETTER.search(text) and all(span.source == span.target for span in spans):
            copy = _FULL_WIDTH_WORD.sub(lambda word: unicodedata.normalize("NFKC", word[0]), line.strip())
            return [Segment("", before=[Span(Kind.MARK, copy, copy)])] if text else []
        return self._as_segments(split_sentences(text, self._source), spans, shouted=text.isupper())

    def _as_segments(self, sentences: Sequence[str], spans: Sequence[Span], shouted: bool) -> list[Segment]:
        if shouted:  # Few corpora are written in capitals. The vocabulary shows whether this one was.
            sentences = [min(each, each.capitalize(), key=lambda form: self._measure([form])) for each in sentences]
        return [self._unwrap(segment) for segment in self._with_spans(sentences, spans)]

    def _unwrap(self, segment: Segment) -> Segment:
        """A small model garbles a sentence in quotes, after a bullet or before an ellipsis, so it never sees those."""
        text = segment.text
        if (text[:1].isalnum() and text[-1] not in _TRAILING) or not LETTER.search(text):
            return segment
        if bullet := _BULLET.match(text):
            spaced = bullet[0].endswith(" ") or is_cjk(self._source)  # Normalising took the space away.
            segment.opening, text = bullet[0].strip() + " " * spaced, text[bullet.end() :]
        first, inner = text[0], text[1:-1]
        if _PAIRS.get(first) == text[-1] and first not in inner and text[-1] not in inner:
            segment.opening, segment.closing, text = segment.opening + first, text[-1], inner
        inner = text.rstrip(_TRAILING)
        segment.text, segment.closing = inner.strip(), text[len(inner) :] + segment.closing
        return segment

    def _with_spans(self, texts: Sequence[str], spans: Sequence[Span]) -> Iterator[Segment]:
        remaining = iter(spans)
        for text in texts:
            yield _peel_marks(text, list(islice(remaining, text.count(GAP)))) if spans else Segment(text)

    def _encode(self, segments: Sequence[Segment]) -> None:
        worded = [segment for segment in segments if LETTER.search(segment.text)]
        texts = [self._model_input(segment) for segment in worded]
        for segment, ids in zip(worded, self._vocabularies.encode_source(texts), strict=True):
            segment.ids = ids

    def _model_input(self, segment: Segment) -> str:
        if not segment.spans:
            return segment.text
        masked = placeholders.fill(segment.text, placeholders.assign(segment.spans))
        return placeholders.tighten(masked, self._source)

    def _fits(self, segment: Segment) -> bool:
        has_placeholders = not segment.spans or placeholders.fit(segment.spans)
        return not segment.ids or (len(segment.ids) <= self._comfortable and has_placeholders)

    def _cut(self, segment: Segment) -> list[Segment]:
        return [segment] if self._fits(segment) else self._clauses(segment)

    def _clauses(self, segment: Segment) -> list[Segment]:
        return self._in_parts(segment, cut_sentence(segment.text, self._measure, self._comfortable, self._longest))

    def _in_parts(self, segment: Segment, texts: Sequence[str]) -> list[Segment]:
        joints = [text[-1] if text[-1] in _CLAUSE_MARKS else "" for text in texts[:-1]]
        texts = [text.removesuffix(joint) for text, joint in zip(texts, [*joints, ""], strict=True)]
        parts = [replace(part, language_tag=segment.language_tag) for part in self._with_spans(texts, segment.spans)]
        for part, joint in zip(parts, joints, strict=False):
            part.joint = None if not joint and part.text.endswith(tuple(".!?。！？")) else joint
        parts[0].opening, parts[-1].closing, parts[-1].joint = segment.opening, segment.closing, segment.joint
        parts[0].before = [*segment.before, *parts[0].before]
        parts[-1].after = [*parts[-1].after, *segment.after]
        self._encode(parts)
        return parts

    def _measure(self, texts: Sequence[str]) -> list[int]:
        rows = self._vocabularies.source.encode([text.replace(GAP, Kind.NAME.value[0]).strip() for text in texts])
        return list(map(len, rows))

    def _is_unknown(self, word: str) -> bool:
        """Whether the vocabulary can only spell the word out, so that the model would garble it."""
        return min(self._measure([word, word.lower()])) >= max(3, len(word) * 0.55)


def _by_argument(segment: Segment) -> list[str]:
    """Each argument with the words before it: stiff, but a program then says what is true. %d/%d stays whole."""
    text = segment.text
    gaps = [gap for gap, span in zip(_GAP_AND_MARKS.finditer(text), segment.spans, strict=True) if span.is_argument]
    cuts = [gap.end() for gap, following in pairwise(gaps) if LETTER.search(text, gap.end(), following.start())]
    return [text[start:end].strip() for start, end in pairwise([0, *cuts, len(text)])]


def _peel_marks(text: str, spans: list[Span]) -> Segment:
    """Take marks off the ends. Tags stay if others stand inside, since all must then be placed together."""
    for peeled in (lambda span: span.kind is Kind.MARK, lambda span: span.kind is Kind.MARK and not span.is_tag):
        leading, trailing = len(text) - len(text.lstrip(GAP + " ")), len(text.rstrip(GAP + " "))
        first = len(list(takewhile(peeled, spans[: text.count(GAP, 0, leading)])))
        after = len(list(takewhile(peeled, spans[first:][::-1][: text.count(GAP, trailing)])))
        last = len(spans) - after
        if not any(span.is_tag for span in spans[first:last]):
            break
    inner = text.split(GAP, first)[-1].rsplit(GAP, after)[0].strip()
    return Segment(inner, spans[first:last], before=spans[:first], after=spans[last:])
