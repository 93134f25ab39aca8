"""Cutting the protected spans out of a line: verbatim ones, glossary terms, numbers and names."""

import re
from collections.abc import Callable, Iterator

from nmtx.protect import numbers, verbatim
from nmtx.protect.glossary import Glossary
from nmtx.protect.spans import GAP, Found, Marked, Masked, Span
from nmtx.text.languages import HAN, KANA, counts_in_myriads, is_cjk, is_latin
from nmtx.text.normalize import Normalizer
from nmtx.text.tokens import Kind

_MARK, _ARGUMENT = Kind.MARK.value[0], Kind.NAME.value[0]
_NEIGHBOURS = re.compile(f"{_MARK}{{2,}}|{_ARGUMENT}(?:[-/:.]?{_ARGUMENT})+")
_GROUPED = r"[0-9]{1,3}(?:,[0-9]{3})++(?![0-9])"
_SPACED = r"[0-9]{1,3}(?: [0-9]{3})++(?![0-9])"
_UNIT = r"[%‰€℃℉]|°[CF]?|(?:[kmc]?[gml]|oz|lbs?|mph|ft)\b"
_NOT_LATIN = r"[^\W\0-\u036f\u1e00-\u218f]"
_LETTER = rf"[^\W\d_{HAN}{KANA}]"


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
        self._normalize = normalize
        self._target_language = target_language
        self._glossary = glossary
        self._is_unknown = is_unknown
        self._words = _word_pattern(source_language, target_language, names=is_unknown is not None)

    def mask(self, line: Marked, all_numbers: bool = False) -> Masked:
        """`all_numbers` also takes those that are usually the model's to translate."""
        # Verbatim spans come out first, since normalising must not touch them.
        parts = [self._mask_verbatim(item) if isinstance(item, str) else Masked(GAP, [item]) for item in line]
        typed = "".join([part.text for part in parts])
        masked = Masked(self._normalize(typed), [span for part in parts for span in part.spans])
        if masked.text != typed and verbatim.MAY_BE_VERBATIM.search(masked.text):  # Perhaps typed full-width.
            masked = masked.cut(verbatim.find(masked.text, between=GAP))
        if len(masked.spans) > 1:
            masked = masked.cut(_neighbours(masked))
        if self._glossary:
            masked = masked.cut(self._terms(masked.text))
        if self._words.search(masked.text):
            masked = masked.cut(self._numbers_and_names(masked.text, all_numbers))
        return masked

    def mask_small_numbers(self, masked: Masked) -> Masked:
        """For text that `mask` has returned: also take the numbers that it left to the model."""
        return masked.cut(self._numbers_and_names(masked.text, all_numbers=True))

    def _mask_verbatim(self, text: str) -> Masked:
        return (
            Masked(text).cut(self._verbatim_or_terms(text)) if verbatim.MAY_BE_VERBATIM.search(text) else Masked(text)
        )

    def _numbers_and_names(self, text: str, all_numbers: bool) -> Iterator[Found]:
        for match in self._words.finditer(text):
            found = target = match[0]
            kind = Kind.NAME if match.lastgroup in ("name", "word", "date") else Kind.NUMBER
            if match.lastgroup == "scaled":
                if re.fullmatch("[^0-9][百千]", found):
                    continue  # 三百 is a word that the model knows.
                target = self._by_value(match["sign"], match["start"], match["end"])
            elif match.lastgroup == "word":
                if not (self._is_unknown and self._is_unknown(found)):
                    continue
            elif numbers.is_the_models(found) and not all_numbers:
                continue
            elif match.lastgroup == "year":
                target = numbers.write_year(found)
            elif match.lastgroup == "date":
                target = numbers.write_date(found)
            elif match.lastgroup == "clock":
                target = numbers.write_clock(found)
            yield match.start(), match.end(), Span(kind, found, target)

    def _by_value(self, sign: str, start: str | None, end: str) -> str:
        value = numbers.scaled_value(end) if end.isascii() else numbers.myriad_value(end)
        values = [numbers.range_start(start, end, value), value] if start else [value]
        over = "+" if re.search("[多余]", end) else ""
        return sign + "-".join(numbers.write(each, self._target_language) for each in values) + over

    def _verbatim_or_terms(self, line: str) -> list[Found]:
        """A glossary term such as `user_id` or `Acme®` wins over the verbatim spans that it covers whole."""
        found = list(verbatim.find(line))
        if not self._glossary:
            return found
        inside, covered = bytearray(len(line) + 1), bytearray(len(line))
        for start, end, _ in found:
            inside[start + 1 : end] = b"\1" * (end - start - 1)
        terms = []
        for start, end, span in self._terms(line):
            if not inside[start] and not inside[end] and verbatim.pattern().search(span.source):
                terms.append((start, end, span))
                covered[start:end] = b"\1" * (end - start)
        return sorted([*terms, *(each for each in found if not covered[each[0]])], key=lambda each: each[0])

    def _terms(self, text: str) -> Iterator[Found]:
        for start, end, term in self._glossary.find(text) if self._glossary else ():
            yield start, end, Span(Kind.TERM, text[start:end], term)


def _word_pattern(source: str, target: str, names: bool) -> re.Pattern[str]:
    sign = r"(?:(?<![A-Za-z0-9%)])[-−+])?"
    patterns = []
    if not counts_in_myriads(target) or not counts_in_myriads(source):
        end = numbers.MYRIAD_NUMBER if counts_in_myriads(source) else numbers.SCALED_NUMBER
        start = f"(?:(?P<start>{numbers.RANGE_START}){numbers.RANGE_LINK})?"
        patterns.append(f"(?P<scaled>(?P<sign>(?:(?<![0-9A-Za-z万亿千])[-−])?[$€£¥]?){start}(?P<end>{end}))")
    if counts_in_myriads(source) and not counts_in_myriads(target):
        patterns.append(f"(?P<year>{numbers.YEAR})")
        patterns.append(f"(?P<clock>{numbers.CLOCK})")
        patterns += [f"(?P<date>{numbers.DATE})"] * (target == "en")
    if is_cjk(source):
        # Any run of words in another script.
        part = f"(?:{_LETTER}|[0-9])"
        run = rf"[0-9]{{0,4}}{_LETTER}(?:{part}|[-.'&/]{part}| (?={part})|[+#]){{0,200}}(?<! )"
        patterns.append(f"(?P<name>{run})")
        digits = rf"(?:{_GROUPED}|{_SPACED}|[0-9]++)(?:[.:/-][0-9]++)*+"
    else:
        code = r"\b(?:[A-Z][A-Za-z]{0,30}+-?[0-9]|[a-z]{1,30}+[0-9]|[0-9]{1,9}+(?![AP]M\b)[A-Z])(?:\.?\w)*+"
        foreign = f"|{_NOT_LATIN}++(?: {_NOT_LATIN}++){{0,20}}" if is_latin(source) else ""
        patterns.append(f"(?P<name>{code}{foreign})")
        if names:
            patterns.append(r"(?P<word>\b[A-ZÀ-Þ][A-Za-zÀ-ɏ]{2,40}+\b)")
        digits = rf"(?:{_SPACED}|[0-9]++)(?:[.,:/-][0-9]++)*+"
    patterns.append(f"(?P<number>{sign}[$€£¥]?{digits}(?:{_UNIT})?)")
    return re.compile("|".join(patterns))


def _neighbours(masked: Masked) -> Iterator[Found]:
    """Spans that the model should see as one: marks side by side, and arguments such as %02d:%02d."""
    kinds = masked.fill([_MARK if s.kind is Kind.MARK else _ARGUMENT if s.is_argument else GAP for s in masked.spans])
    for match in _NEIGHBOURS.finditer(kinds):
        yield *match.span(), Span(Kind.MARK if match[0][0] == _MARK else Kind.NAME, "", "")
