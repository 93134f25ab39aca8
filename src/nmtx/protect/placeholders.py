"""Protection by placeholders: the model reads a reserved token for each span, and search makes it write that."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from nmtx.protect.numbers import reader
from nmtx.protect.numbers import spans as number_spans
from nmtx.protect.protection import Protection
from nmtx.protect.spans import Masked, Span
from nmtx.text import words
from nmtx.text.languages import is_cjk
from nmtx.text.tokens import PLACEHOLDERS, Kind

_MASKED, _MASKED_SMALL_NUMBERS = 0.9, 0.3  # Shares, in training.
_PLACEHOLDER = re.compile(f"([{PLACEHOLDERS}])")
_MARK_BEFORE_WORD = re.compile(f"(?<=[{Kind.MARK.value}])(?=\\w)")


class Placeholders(Protection):
    def has_room(self, spans: Sequence[Span], is_retry: bool) -> bool:
        return _fit(spans)

    def model_input(self, masked: Masked, phrases: Sequence[str]) -> str:
        return _tighten(masked.fill(assign(masked.spans)), self._source)

    def restore(self, spans: Sequence[Span], phrases: Sequence[str], translation: str) -> list[str | Span]:
        by_symbol = dict(zip(assign(spans), spans, strict=True))
        parts = _PLACEHOLDER.split(translation)
        return [by_symbol.pop(part, "") if index % 2 else part for index, part in enumerate(parts)]

    @staticmethod
    def training_pair(masked: Masked, target: str, languages: tuple[str, str], seed: bytes) -> tuple[str, str]:
        """Spans that are on both sides are masked, but not all, so that the model also learns them as text."""
        fillers = [span.source for span in masked.spans]
        if _fit(masked.spans):
            dice = random.Random(seed)
            symbols = assign(masked.spans, first=dice.choice([0, dice.randrange(12)]))
            for index, span in enumerate(masked.spans):
                is_masked = dice.random() < (_MASKED_SMALL_NUMBERS if span.model_reads_text else _MASKED)
                if is_masked and (found := _find(span, target, languages[1])):
                    target, fillers[index] = target[: found[0]] + symbols[index] + target[found[1] :], symbols[index]
        return _tighten(masked.fill(fillers), languages[0]), _tighten(target, languages[1])


def assign(spans: Sequence[Span], first: int = 0) -> list[str]:
    """A placeholder for each span. Training varies `first`, so that every placeholder is learned."""
    used: Counter[Kind] = Counter()
    symbols = []
    for span in spans:
        symbols.append(span.kind.value[(first + used[span.kind]) % len(span.kind.value)])
        used[span.kind] += 1
    return symbols


def _find(span: Span, target: str, language: str) -> tuple[int, int] | None:
    """Where the span stands in the target: as we would write it, or as the same value, as "3 million" for 300万."""
    if found := words.find_whole([number_spans.as_placeholder(span, language).target], target):
        return found[0]
    if span.number and span.number.scaled and not span.model_reads_text:
        return next(((s, e) for s, e, other in reader.read_worded(target, language) if other == span.number), None)
    return None


def _fit(spans: Sequence[Span]) -> bool:
    return all(count <= len(kind.value) for kind, count in Counter(span.kind for span in spans).items())


def _tighten(text: str, language: str) -> str:
    """A placeholder holds the space before it, as a word's first piece does, and so is one token."""
    if is_cjk(language):
        return re.sub(f" ?([{PLACEHOLDERS}]) ?", r"\1", text)
    return _MARK_BEFORE_WORD.sub(" ", re.sub(f" (?=[{PLACEHOLDERS}])", "", text))
