"""What the Unicode CLDR says of a language's numbers: separators, and the words for scales, months and numbers.

Its data takes a twentieth of a one-line command's time to load, so nothing is imported before it is needed.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from nmtx.text.languages import UNDETERMINED, counts_in_myriads

if TYPE_CHECKING:
    from babel import Locale


@cache
def locale(language: str) -> "Locale | None":
    from babel import Locale, localedata

    return Locale(language) if language != UNDETERMINED and localedata.exists(language) else None


@cache
def separators(language: str) -> tuple[str, str] | None:
    """The decimal sign and the sign between groups of digits. None for a language that CLDR lacks."""
    if language == "en" or counts_in_myriads(language):  # The commonest need not wait for the data.
        return ".", ","
    known = locale(language)
    return (known.number_symbols["latn"]["decimal"], known.number_symbols["latn"]["group"]) if known else None


@cache
def scale_words(language: str) -> dict[str, int]:
    """Such as "million" and "Milliarden", in lower case. Text of an unknown language is most often English."""
    if language == "en" or not (known := locale(language)):
        return {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
    words = {}
    for by_size in known.compact_decimal_formats["long"].values():
        for size, form in by_size.items():
            if match := re.fullmatch(r"(0+)\s([^\W\d][^0-9.']+)", form.pattern):
                words[" ".join(match[2].lower().split())] = int(size) // 10 ** (len(match[1]) - 1)
    return words


@cache
def months(language: str) -> dict[str, int]:
    """Each name and abbreviation, as written and with a capital. In English, only its capital tells May from may."""
    known = locale(language) or locale("en")
    assert known
    names = {
        name.rstrip("."): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in known.months[context][width].items()
    }
    return names | {name.capitalize(): number for name, number in names.items()}


@lru_cache(4096)
def number_words(value: int, language: str) -> frozenset[str]:
    """The number as a cardinal and as an ordinal, in every gender and case, in lower case."""
    rules, words = _spelling_rules(language), set()
    for name in rules.rulesets if rules else ():
        if name.startswith("spellout"):
            with suppress(Exception):  # Many sets of rules cover only some numbers, and fail in several ways.
                words.add(rules.format_number(value, ruleset_names=[name]).text.lower().replace("\xad", ""))
    return frozenset(word for word in words if word and not any(map(str.isdigit, word)))


@cache
def _spelling_rules(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    with suppress(ValueError):
        return RbnfEngine.for_language("en" if language == UNDETERMINED else language)
    return None
