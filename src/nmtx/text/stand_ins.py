"""Protected spans for a published model, which knows no placeholders but copies well.

It reads a stand-in for each span, and search makes it write that again. A term stands for itself. What
the model could not spell, or would not copy, gets a letter or a bracket.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from nmtx.text import placeholders
from nmtx.text.bitext import Vocabularies
from nmtx.text.languages import UNSPACED
from nmtx.text.spans import GAP, Span
from nmtx.text.tokens import UNKNOWN, Kind

_LETTERS = "XYZQWKJVBCDFGHLMNPRT"  # As many as there are placeholders.
_GROUPING = re.compile("(?<=[0-9])(?:[,. ](?=[0-9]{3}(?![0-9]))| (?=[%‰°€]))")
_MOST_PIECES = 12
_SPACED_LETTER = re.compile(f"[^\\W{UNSPACED}]")


def choose(text: str, spans: Sequence[Span], vocabularies: Vocabularies, attempt: str = "") -> list[str]:
    """A stand-in for each span of `text`. `attempt` is the model's translation of the text as typed."""
    taken = text + " ".join(span.target for span in spans)
    # A letter that the model cannot spell still does as a name for the span, which then goes at the end.
    letters = sorted(_LETTERS, key=lambda letter: (not _spells(letter, vocabularies), letter in taken))
    chosen = []
    for span in spans:
        if span.kind is Kind.MARK:
            own = "[" if span.opens else "]" if span.is_tag and span.closes else "*"
            fits = own not in text
        else:
            own, is_new = span.target, span.kind is Kind.TERM or span.target != span.source
            fits = is_new or not owed([own], attempt)  # What it would not copy then, it will not copy now.
        chosen.append(own if fits and _spells(own, vocabularies) else letters.pop(0))
    return chosen


def fill(text: str, stand_ins: Sequence[str]) -> str:
    """As `placeholders.fill`, with a space wherever a stand-in would run into a word or another stand-in."""
    first, *rest = text.split(GAP)
    for stand_in, following in zip(stand_ins, rest, strict=True):
        first = _joined(_joined(first, stand_in), following)
    return first


def owed(stand_ins: Sequence[str], translation: str) -> list[str]:
    """The stand-ins that the translation lacks."""
    return list((Counter(stand_ins) - Counter(_find(stand_ins, translation))).elements())


def all_arrived(spans: Sequence[Span], translation: str) -> bool:
    """Whether a translation of the text as typed has each span just once, and in order where that matters.

    A number may have the target language's separators: German writes 1,500.5 as 1.500,5.
    """
    exact = [span.target for span in spans if span.kind is not Kind.NUMBER]
    ordered, found = [span.target for span in spans if span.ordered], _find(exact, translation)
    if Counter(found) != Counter(exact) or [each for each in found if each in ordered] != ordered:
        return False
    rest = _pattern(tuple(exact)).sub(GAP, translation) if exact else translation
    values = [_plain_numbers(span.target) for span in spans if span.kind is Kind.NUMBER]
    return Counter(_find(values, _plain_numbers(rest))) == Counter(values)


def to_placeholders(translation: str, stand_ins: Sequence[str], spans: Sequence[Span]) -> str:
    """The translation as one of our own models would have written it: with each span's placeholder once."""
    symbols = defaultdict(list)
    for stand_in, symbol in zip(stand_ins, placeholders.assign(spans), strict=True):
        symbols[stand_in].append(symbol)
    literal = {span.target for span in spans if span.kind is Kind.TERM}  # It may fairly translate another word too.

    def swap(match: re.Match[str]) -> str:
        return symbols[match[0]].pop(0) if symbols[match[0]] else match[0] if match[0] in literal else ""

    text = _pattern(tuple(stand_ins)).sub(swap, translation)
    missing = "".join(symbol for each in symbols.values() for symbol in each)
    body = text.rstrip(".?!。？！ ")
    return re.sub(" +", " ", body + missing + text[len(body) :])


def _find(texts: Sequence[str], translation: str) -> list[str]:
    return _pattern(tuple(texts)).findall(translation) if texts else []


def _plain_numbers(text: str) -> str:
    return re.sub("(?<=[0-9]),(?=[0-9])", ".", _GROUPING.sub("", text))


@lru_cache(256)
def _pattern(texts: tuple[str, ...]) -> re.Pattern[str]:
    """Any of the texts, but not as part of a longer word or number."""
    forms = []
    for text in sorted(set(texts), key=len, reverse=True):
        before = f"(?<!{_SPACED_LETTER.pattern})" * bool(_SPACED_LETTER.match(text[0]))
        after = f"(?!{_SPACED_LETTER.pattern})" * bool(_SPACED_LETTER.match(text[-1]))
        before += "(?<![0-9][.,])" * text[0].isdigit()
        after = "(?![.,]?[0-9])" if text[-1].isdigit() and not text[0].isalpha() else after  # 22nd and 5kg are fine.
        forms.append(before + re.escape(text) + after)
    return re.compile("|".join(forms))


def _joined(left: str, right: str) -> str:
    return left + " " * bool(_SPACED_LETTER.match(left[-1:]) and _SPACED_LETTER.match(right[:1])) + right


def _spells(text: str, vocabularies: Vocabularies) -> bool:
    (source,), (target,) = vocabularies.source.encode([text]), vocabularies.target.encode([text])
    return (
        UNKNOWN not in source + target
        and len(target) <= _MOST_PIECES
        and vocabularies.target.decode([target]) == [text]
    )
