"""Segments for a published model, which first gets each sentence as typed, and stand-ins only if it loses a span."""

from collections.abc import Sequence
from dataclasses import replace

from nmtx import limits
from nmtx.text import arrival, placeholders, stand_ins
from nmtx.text.bitext import Languages, Vocabularies
from nmtx.text.glossary import Glossary
from nmtx.text.segments import Segment, Segmenter
from nmtx.text.spans import Span
from nmtx.text.tokens import Kind


class PublishedSegmenter(Segmenter):
    def __init__(
        self, languages: Languages, vocabularies: Vocabularies, long_source: int, glossary: Glossary | None, tag: str
    ) -> None:
        """`tag` is the language tag for lines that have none."""
        super().__init__(languages, vocabularies, long_source, glossary)
        self._tag = tag

    def keeps(self, segment: Segment, translation: str) -> bool:
        if not self._keeps_numbers(segment, translation):
            return False
        if segment.stand_ins:
            return True
        others = [span for span in segment.spans if span.kind is not Kind.NUMBER]
        rest = stand_ins.without(others, translation)
        values = (span for span in segment.spans if span.kind is Kind.NUMBER)
        return rest is not None and all(arrival.has_value(span, rest, self._source, self._target) for span in values)

    def stricter(self, segment: Segment, translation: str) -> list[Segment]:
        segment = self._with_lost_numbers_masked(segment, translation)
        parts = [segment] if placeholders.fit(segment.spans) else self._clauses(segment)
        self._give_stand_ins(parts, translation)
        return parts

    def _sentences(self, line: str) -> list[Segment]:
        tag, line = self._vocabularies.split_language_tag(line)
        return [replace(segment, language_tag=tag or self._tag) for segment in super()._sentences(line)]

    def _as_segments(self, sentences: Sequence[str], spans: Sequence[Span], shouted: bool) -> list[Segment]:
        return list(self._with_spans(sentences, spans))  # It copes with capitals, quotes and bullets.

    def _model_input(self, segment: Segment) -> str:
        if segment.stand_ins:
            return segment.language_tag + stand_ins.fill(segment.text, segment.stand_ins)
        return segment.language_tag + placeholders.fill(segment.text, [span.source for span in segment.spans])

    def _fits(self, segment: Segment) -> bool:
        return len(segment.ids) <= self._comfortable

    def _clauses(self, segment: Segment) -> list[Segment]:
        parts = super()._clauses(segment)
        # As typed, a long address can be more than the model can read.
        self._give_stand_ins([part for part in parts if len(part.ids) > limits.SENTENCE_PIECES])
        return parts

    def _is_unknown(self, word: str) -> bool:
        return False  # It copies names itself.

    def _give_stand_ins(self, parts: list[Segment], attempt: str = "") -> None:
        for part in parts:
            if part.ids:
                part.stand_ins = stand_ins.choose(part.text, part.spans, self._vocabularies, attempt)
        self._encode(parts)
