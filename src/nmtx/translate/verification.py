"""Whether a segment's translation kept all that it must, and what to translate instead if it did not."""

from dataclasses import replace

from nmtx.protect import arguments, tags
from nmtx.protect.numbers import check
from nmtx.protect.numbers.spans import as_placeholder
from nmtx.protect.spans import Masked, Span
from nmtx.store.model_folder import Description
from nmtx.text.cuts import cut_at
from nmtx.text.tokens import Kind
from nmtx.translate.segments import Segment, Segmenter


class Verifier:
    def __init__(self, description: Description, segmenter: Segmenter) -> None:
        self._segmenter, self._target = segmenter, description.languages.target.language
        # In other languages a number may be spelt out in words that we do not read.
        self._checks_digits = description.family.may_invent_digits and description.languages.source.language == "zh"

    def keeps(self, segment: Segment, translation: str) -> bool:
        """Whether every span and number arrived, no two arguments changed roles, and tags enclose their words."""
        if segment.masked.spans and (spans := segment.hidden_spans):
            protection = self._segmenter.protection
            if not protection.arrived(spans, segment.phrases, translation):
                return False
            can_swap = sum(span.is_argument for span in spans) > 1
            if can_swap and not arguments.keeps_order(protection.restore(spans, segment.phrases, translation), spans):
                return False
            if self._cuts_for_tags(segment, translation):
                return False
        return self._keeps_numbers(segment, translation)

    def segments_to_retry(self, segment: Segment, translation: str) -> list[Segment]:
        """With placeholders for numbers that were lost, and cut at tags or after each argument."""
        segmenter, again = self._segmenter, replace(segment)
        if not self._keeps_numbers(segment, translation):
            spans = [as_placeholder(span, self._target) for span in segment.masked.spans]
            again.masked = Masked(segment.masked.text, spans)
            again.forbids_digits = self._checks_digits
        if cuts := self._cuts_for_tags(segment, translation):
            texts = [text for part in cut_at(again.masked.text, cuts) if (text := part.strip())]
        else:
            texts = arguments.cut_after_each(again.masked)
        clauses = segmenter.in_parts(again, texts) if len(texts) > 1 else [again]
        segmenter.encode(clauses, translation)
        return [part for clause in clauses for part in segmenter.cut_to_fit(clause, translation)]

    def with_terms_as_names(self, segment: Segment) -> list[Segment]:
        """For a model that would not copy a term's translation. It then reads a letter, which it places better."""
        text, spans = segment.masked
        if not any(span.kind is Kind.TERM for span in spans):
            return []
        names = [span._replace(kind=Kind.NAME) if span.kind is Kind.TERM else span for span in spans]
        self._segmenter.encode(again := [replace(segment, masked=Masked(text, names))], failed="")
        return again

    def _cuts_for_tags(self, segment: Segment, translation: str) -> list[int]:
        spans = segment.hidden_spans
        if not any(span.is_tag and span.holds_markup for span in spans):
            return []
        items = self._segmenter.protection.restore(spans, segment.phrases, translation)
        has_all = sum(isinstance(item, Span) for item in items) == len(spans)
        return tags.cuts_to_land(segment.masked, items) if has_all else []

    def _keeps_numbers(self, segment: Segment, translation: str) -> bool:
        """The model may word a small number or a date as it likes, but may not lose it, or add another."""
        text, spans = segment.masked
        expected = [span.number for span in spans if span.model_reads_text and span.number]
        if expected and not check.arrived(expected, translation, self._target):
            return False
        return not (self._checks_digits and check.invents(expected, text, translation))
