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
from nmtx.text.languages import SPACED_CHARACTER, is_cjk
from nmtx.text.placeholders import SPACED_LETTER
from nmtx.text.spans import GAP, Span
from nmtx.text.tokens import UNKNOWN, Kind

_LETTERS = "XYZQWKJVBCDFGHLMNPRT"  # As many as there are placeholders.
_MOST_PIECES = 12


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
            # What it did not write then it may miscopy now, and a wrong number is worse than a stiff sentence.
            own, fits = span.target, span.kind is Kind.TERM or not owed([span.target], attempt)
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


def without(spans: Sequence[Span], translation: str) -> str | None:
    """A translation of the text as typed, less the spans; or None if one is missing, doubled or out of order."""
    targets, ordered = [span.target for span in spans], [span.target for span in spans if span.ordered]
    found = _find(targets, translation)
    surplus = Counter(found) - Counter(targets)
    if owed(targets, translation) or any(span.target in surplus and not _is_wording(span) for span in spans):
        return None
    if [each for each in found if each in ordered] != ordered:
        return None
    return _pattern(tuple(targets)).sub(GAP, translation) if spans else translation


def to_placeholders(translation: str, stand_ins: Sequence[str], spans: Sequence[Span], language: str) -> str:
    """The translation as one of our own models would have written it: with each span's placeholder once."""
    symbols = defaultdict(list)
    for stand_in, symbol in zip(stand_ins, placeholders.assign(spans), strict=True):
        symbols[stand_in].append(symbol)
    wording = {span.target for span in spans if _is_wording(span)}

    def swap(match: re.Match[str]) -> str:
        return symbols[match[0]].pop(0) if symbols[match[0]] else match[0] if match[0] in wording else ""

    text = _pattern(tuple(stand_ins)).sub(swap, translation)
    missing = "".join(symbol for each in symbols.values() for symbol in each)
    body = text.rstrip(".?!。？！ ")
    text = re.sub(" +", " ", body + missing + text[len(body) :])
    return placeholders.tighten(text, language) if is_cjk(language) else text


def _is_wording(span: Span) -> bool:
    """Whether the same text may fairly translate something else in the sentence too."""
    return span.kind in (Kind.TERM, Kind.NUMBER) or span.target.replace(" ", "").isalnum()


def _find(texts: Sequence[str], translation: str) -> list[str]:
    return _pattern(tuple(texts)).findall(translation) if texts else []


@lru_cache(256)
def _pattern(texts: tuple[str, ...]) -> re.Pattern[str]:
    """Any of the texts, but not as part of a longer word or number."""
    forms = []
    for text in sorted(set(texts), key=len, reverse=True):
        before = f"(?<!{SPACED_CHARACTER})" * bool(SPACED_LETTER.match(text[0]))
        after = f"(?={'s?' * (len(text) > 1)}(?!{SPACED_CHARACTER}))" * bool(SPACED_LETTER.match(text[-1]))
        before += "(?<![0-9][.,])" * text[0].isdigit()
        after = "(?![.,]?[0-9])" if text[-1].isdigit() and not text[0].isalpha() else after  # 22nd and 5kg are fine.
        forms.append(before + re.escape(text) + after)
    return re.compile("|".join(forms))


def _joined(left: str, right: str) -> str:
    return left + " " * bool(SPACED_LETTER.match(left[-1:]) and SPACED_LETTER.match(right[:1])) + right


def _spells(text: str, vocabularies: Vocabularies) -> bool:
    (source,), (target,) = vocabularies.source.encode([text]), vocabularies.target.encode([text])
    return (
        UNKNOWN not in source + target
        and len(target) <= _MOST_PIECES
        and vocabularies.target.decode([target]) == [text]
    )
