"""A line as the segments that the model translates: sentences, or clauses of a long one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from nmtx import limits
from nmtx.protect.finder import SpanFinder
from nmtx.protect.glossary import Glossary
from nmtx.protect.spans import GAP, Marked, Masked, Span
from nmtx.store.model_folder import Description
from nmtx.text.languages import LETTER, is_cjk
from nmtx.text.normalize import in_form
from nmtx.text.tokens import Kind
from nmtx.text.vocabularies import Vocabularies
from nmtx.translate.frames import has_frame, split_frame
from nmtx.translate.sentences import cut_sentence, split_sentences

_FULL_WIDTH_WORD = re.compile("[０-９Ａ-Ｚａ-ｚ](?:[\uff01-\uff5e]*[０-９Ａ-Ｚａ-ｚ％])?")
_IN_CAPITALS = re.compile(r"\b[A-Z]{3,}\b")
_CLAUSE_MARKS = ",;:、，；："
_BULLET = re.compile("[-–—•·*#>]+ ?")
_TRAILING = ("…", "~", "...")
_LONGEST_ACRONYM = 5
_PAIRS = {"“": "”", '"': '"', "「": "」", "『": "』", "(": ")", "[": "]", "【": "】"}


@dataclass(slots=True)
class Segment:
    masked: Masked
    ids: Sequence[int] = ()  # What the model reads. A segment with no words has none.
    phrases: Sequence[str] = ()  # What search must make the model write.
    before: Sequence[Span] = ()  # Marks around the whole segment, which the model need not see.
    after: Sequence[Span] = ()
    opening: str = ""  # Likewise a bullet, an ellipsis, and quotes or brackets around it all.
    closing: str = ""
    clause_mark: str | None = None  # If its sentence goes on: the clause mark at the cut, or "".
    forbids_digits: bool = False
    copy: Marked = ()  # In place of all the above: the frame or a cell with no words, to be written as it is.

    @property
    def hidden_spans(self) -> list[Span]:
        """Those that the model does not read as text."""
        return [span for span in self.masked.spans if not span.model_reads_text]

    @property
    def is_plain(self) -> bool:
        return not (
            (self.masked.spans and self.hidden_spans) or self.before or self.after or self.opening or self.closing
        )


class Segmenter:
    def __init__(
        self, description: Description, vocabularies: Vocabularies, glossary: Glossary | None, language_tag: str = ""
    ) -> None:
        family, languages = description.family, description.languages
        self._source, self._target = languages.source.language, languages.target.language
        self._vocabularies, self._language_tag, self._unwraps = vocabularies, language_tag, not family.reads_framing
        self.protection = family.protection(self._source, self._target, vocabularies)
        # A model starts to leave things out well before the length of its longest training sentences.
        self._longest = min(max(description.long_source * 3 // 2, 32), limits.SENTENCE_PIECES)
        self._preferred_length = min(max(description.long_source * 2 // 3, 14), self._longest)
        copies_names = family.copies_names or vocabularies.shared
        normalize, is_unknown = family.normalizer(languages.source), None if copies_names else self._is_unknown
        self._finder = SpanFinder(normalize, self._source, self._target, glossary, is_unknown)

    def split(self, lines: Sequence[Marked]) -> list[list[Segment]]:
        split = list(map(self._split_line, lines))
        self.encode([segment for segments in split for segment in segments])
        for index, segments in enumerate(split):
            if not all(map(self._fits, segments)):
                split[index] = [part for segment in segments for part in self.cut_to_fit(segment)]
        return split

    def _split_line(self, line: Marked) -> list[Segment]:
        if len(line) == 1 and isinstance(line[0], str) and not has_frame(line[0]):  # Most lines.
            return self._sentences(line)
        if all(isinstance(item, str) and not item.strip() for item in line):
            return []
        parts = split_frame(line, self._source, self._target)
        return [
            each for part in parts for each in ([_copy((part,))] if isinstance(part, str) else self._sentences(part))
        ]

    def _sentences(self, cell: Marked) -> list[Segment]:
        text, spans = masked = self._finder.mask(cell)
        has_words = LETTER.search(text) or LETTER.search(masked.for_model().text)
        if not has_words and all(span.source == span.target for span in spans):
            return [_copy(tuple(_fold_words(item) if isinstance(item, str) else item for item in cell))] if text else []
        sentences = split_sentences(text, self._source)
        if not self._unwraps:
            return list(_with_spans(sentences, spans))
        if text.isupper():  # Few corpora are written in capitals. The vocabulary shows whether this one was.
            sentences = [min(each, each.capitalize(), key=lambda form: self._measure([form])) for each in sentences]
        else:
            sentences = [_IN_CAPITALS.sub(self._without_emphasis, each) for each in sentences]
        return list(map(self._unwrap, _with_spans(sentences, spans)))

    def _without_emphasis(self, word: re.Match[str]) -> str:
        """NOT becomes not, if the vocabulary has only that whole."""
        as_typed, lower = self._measure([word[0], word[0].lower()])
        return word[0].lower() if lower == 1 < as_typed else word[0]

    def _unwrap(self, segment: Segment) -> Segment:
        """A small model garbles a sentence in quotes, after a bullet or before an ellipsis, so it never sees those."""
        text, spans = segment.masked
        if ((text[:1].isalnum() or text[:1] == GAP) and not text.endswith(_TRAILING)) or not LETTER.search(
            segment.masked.for_model().text
        ):
            return segment
        if bullet := _BULLET.match(text):
            spaced = bullet[0].endswith(" ") or is_cjk(self._source)  # Normalising took the space away.
            segment.opening, text = bullet[0].strip() + " " * spaced, text[bullet.end() :]
        first, inner = text[0], text[1:-1]
        if _PAIRS.get(first) == text[-1] and first not in inner and text[-1] not in inner:
            segment.opening, segment.closing, text = segment.opening + first, text[-1], inner
        inner = text.rstrip("…~.") if text.endswith(_TRAILING) else text
        segment.masked, segment.closing = Masked(inner.strip(), spans), text[len(inner) :] + segment.closing
        return segment

    def encode(self, segments: Sequence[Segment], failed: str | None = None) -> None:
        worded, texts = [], []
        for segment in segments:
            shown = segment.masked.for_model() if segment.masked.spans else segment.masked
            segment.ids, text = (), shown.text
            if not LETTER.search(text):
                continue
            if shown.spans:
                segment.phrases = self.protection.phrases(shown, failed)
                text = self.protection.model_input(shown, segment.phrases)
            worded.append(segment)
            texts.append(self._language_tag + text)
        for segment, ids in zip(worded, self._vocabularies.encode_source(texts), strict=True):
            segment.ids = ids

    def _fits(self, segment: Segment, is_retry: bool = False) -> bool:
        has_room = not segment.masked.spans or self.protection.has_room(segment.hidden_spans, is_retry)
        return not segment.ids or (len(segment.ids) <= self._preferred_length and has_room)

    def cut_to_fit(self, segment: Segment, failed: str | None = None) -> list[Segment]:
        if self._fits(segment, is_retry=failed is not None):
            return [segment]
        texts = cut_sentence(segment.masked.text, self._measure, self._preferred_length, self._longest)
        self.encode(parts := self.in_parts(segment, texts), failed)
        return parts

    def in_parts(self, segment: Segment, texts: Sequence[str]) -> list[Segment]:
        clause_marks = [text[-1] if text[-1] in _CLAUSE_MARKS else "" for text in texts[:-1]]
        texts = [text.removesuffix(clause_mark) for text, clause_mark in zip(texts, [*clause_marks, ""], strict=True)]
        parts = list(_with_spans(texts, segment.masked.spans))
        for part in parts:
            part.forbids_digits = segment.forbids_digits
        for part, clause_mark in zip(parts, clause_marks, strict=False):
            part.clause_mark = (
                None if not clause_mark and part.masked.text.endswith(tuple(".!?。！？")) else clause_mark
            )
        parts[0].opening, parts[-1].closing, parts[-1].clause_mark = (
            segment.opening,
            segment.closing,
            segment.clause_mark,
        )
        parts[0].before = [*segment.before, *parts[0].before]
        parts[-1].after = [*parts[-1].after, *segment.after]
        return parts

    def _measure(self, texts: Sequence[str]) -> list[int]:
        rows = self._vocabularies.source.encode([text.replace(GAP, Kind.NAME.value[0]).strip() for text in texts])
        return list(map(len, rows))

    def _is_unknown(self, word: str) -> bool:
        """Whether the vocabulary can only spell the word out, so that the model would garble it."""
        is_capitals = word.removesuffix("s").isupper()
        if not is_capitals and not word[1:].islower():  # Such as GitHub.
            return True
        is_acronym = is_capitals and 1 < len(word.removesuffix("s")) <= _LONGEST_ACRONYM
        return min(self._measure([word, word.lower()])) >= (2 if is_acronym else max(3, len(word) * 0.55))


def _copy(text: Marked) -> Segment:
    return Segment(Masked(""), copy=text)


def _fold_words(text: str) -> str:
    return _FULL_WIDTH_WORD.sub(lambda word: in_form("NFKC", word[0]), text)


def _with_spans(texts: Sequence[str], spans: Sequence[Span]) -> Iterator[Segment]:
    remaining = iter(spans)
    for text in texts:
        yield _peel_marks(text, list(islice(remaining, text.count(GAP)))) if spans else Segment(Masked(text))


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
    return Segment(Masked(inner, spans[first:last]), before=spans[:first], after=spans[last:])
