"""Cutting the protected spans out of a line, in order: verbatim spans, glossary terms, numbers, runs and names."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from nmtx.protect import runs, verbatim
from nmtx.protect.glossary import Glossary
from nmtx.protect.numbers import reader
from nmtx.protect.numbers import spans as number_spans
from nmtx.protect.spans import GAP, Found, Marked, Masked, Span
from nmtx.text.languages import counts_in_myriads
from nmtx.text.normalize import Normalizer
from nmtx.text.tokens import Kind

_MARKS_SIDE_BY_SIDE = re.compile("\0{2,}")
_IN_QUOTES = re.compile(f"'{GAP}'|\"{GAP}\"|“{GAP}”|‘{GAP}’")  # As in '%s'. A small model would lose a quote.
_CAPITALISED = re.compile(r"\b[a-z]{0,3}[A-ZÀ-Þ][A-Za-zÀ-ɏ]{1,40}+\b")  # Also iPhone.
_FULL_WIDTH_GROUPS = re.compile("[1-9][0-9]{0,2}，0[0-9]{2}(?:，[0-9]{3})*")  # 1，000, which cannot be a list.


class SpanFinder:
    """Normalises source text and cuts its protected spans out."""

    def __init__(
        self,
        normalize: Normalizer,
        source_language: str,
        target_language: str,
        glossary: Glossary | None = None,
        is_unknown: Callable[[str], bool] | None = None,  # Of a capitalised word; those are carried over.
    ) -> None:
        self._normalize, self._source, self._target = normalize, source_language, target_language
        self._glossary, self._is_unknown = glossary, is_unknown

    def mask(self, line: Marked) -> Masked:
        typed, spans = self._mask_verbatim(line)
        text = reader.with_ascii_digits(self._normalize.words(typed))
        masked = Masked(text, spans)
        if text != typed and verbatim.MAY_BE_VERBATIM.search(text):  # Perhaps typed full-width.
            masked = masked.cut(verbatim.find(text, between=GAP))
        if len(masked.spans) > 1:
            marks = _MARKS_SIDE_BY_SIDE.finditer(
                masked.fill(["\0" if s.kind is Kind.MARK else GAP for s in masked.spans])
            )
            masked = masked.cut((*match.span(), Span(Kind.MARK, "", "")) for match in marks)
        if self._glossary:
            masked = masked.cut(self._terms_among_words(masked))
        if numbers := reader.read_worded(masked.text, self._source):
            text = masked.text
            masked = masked.cut(
                (s, e, number_spans.span_for_words(text[s:e], each, self._target)) for s, e, each in numbers
            )
        if (self._source, self._target) == ("en", "zh"):
            from nmtx.protect.numbers import english  # Its patterns take a while to compile.

            masked = masked.cut(english.find(masked.text))
        text = _with_barriers(masked)
        if found_runs := runs.find(text, self._source):
            masked = masked.cut(self._spans_of(found_runs, text))
        if masked.spans and counts_in_myriads(self._source):
            masked = masked.cut(
                (*m.span(), Span(Kind.NAME, "", "")) for m in _IN_QUOTES.finditer(_with_barriers(masked))
            )
        if self._is_unknown and (found := list(self._unknown_names(masked.text, self._is_unknown))):
            masked = masked.cut(found)
        return Masked(self._normalize.punctuation(masked.text), masked.spans)

    def _spans_of(self, found: list[runs.Run], text: str) -> Iterator[Found]:
        for start, end in found:
            run = text[start:end]
            is_word = run[0].isalpha() and run[-1].isalpha()
            scale_end = end if is_word else number_spans.past_a_scale(text, end, self._source)
            if scale_end > end and not reader.read_plain(run, self._source):
                end = scale_end
            if (run := text[start:end]) == GAP:
                continue
            number = number_spans.span_for_digits(text, start, end, self._source, self._target)
            written = run.replace("，", ",") if _FULL_WIDTH_GROUPS.fullmatch(run) else run
            is_numeric = any(map(str.isdigit, run)) and not any(each.isalpha() or each == GAP for each in run)
            yield start, end, number or Span(Kind.NUMBER if is_numeric else Kind.NAME, run, written)

    @staticmethod
    def _unknown_names(text: str, is_unknown: Callable[[str], bool]) -> Iterator[Found]:
        as_usual = str.capitalize if text.isupper() else str  # There, capitals do not make an acronym.
        names = (match for match in _CAPITALISED.finditer(text) if is_unknown(as_usual(match[0])))
        return ((*match.span(), Span(Kind.NAME, match[0], match[0])) for match in names)

    def _mask_verbatim(self, line: Marked) -> tuple[str, list[Span]]:
        texts, spans = [], []
        for item in line:
            if isinstance(item, Span):
                texts.append(GAP)
                spans.append(item)
            elif verbatim.MAY_BE_VERBATIM.search(item):
                masked = self._cut_verbatim(item)
                texts.append(masked.text)
                spans += masked.spans
            else:
                texts.append(item)
        return "".join(texts), spans

    def _cut_verbatim(self, text: str) -> Masked:
        found = list(verbatim.find(text))
        # A term such as `Acme®` wins over the verbatim spans that it covers whole.
        terms = [each for each in self._terms(text, found) if verbatim.pattern().search(each[2].source)]
        covered = {place for start, end, _ in terms for place in range(start, end)}
        return Masked(text).cut(
            sorted([*terms, *(each for each in found if each[0] not in covered)], key=lambda each: each[0])
        )

    def _terms_among_words(self, masked: Masked) -> Iterator[Found]:
        """The term `cat` is not in `cat.jpg`."""
        text = _with_barriers(masked)
        tokens = (token for run in runs.find(text, self._source) for token in re.compile(r"\S+").finditer(text, *run))
        return self._terms(text, [token.span() for token in tokens if not runs.is_word(token[0])])

    def _terms(self, text: str, uncut: Sequence[tuple[Any, ...]]) -> Iterator[Found]:
        """Those that neither begin nor end inside one of `uncut`, each a start and an end."""
        inside = {place for start, end, *_ in uncut for place in range(start + 1, end)} if self._glossary else set()
        for start, end, term in self._glossary.find(text) if self._glossary else ():
            if start not in inside and end not in inside:
                yield start, end, Span(Kind.TERM, text[start:end], term)


def _with_barriers(masked: Masked) -> str:
    """The text, in which only addresses and arguments keep their GAP, since only they can be part of a longer run."""
    if not masked.spans:
        return masked.text
    return masked.fill([GAP if span.kind is Kind.NAME and not span.number else runs.BARRIER for span in masked.spans])
