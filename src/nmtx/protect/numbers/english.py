"""English expressions that Chinese builds differently, and that a small model therefore gets wrong.

Those are numbers in words, which regroup by 万, clock times with a.m. or p.m., decades, and metric units.
"""

import re
from collections.abc import Iterator
from decimal import Decimal

from nmtx.protect.numbers import cldr, reader
from nmtx.protect.numbers.expression import Expression
from nmtx.protect.numbers.spans import span_for_words
from nmtx.protect.spans import Found, Span
from nmtx.text.tokens import Kind

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = dict(zip(f"{_ONES} eighteen nineteen {_TENS}".split(), [*range(1, 20), *range(20, 100, 10)], strict=True))
_LEADS: dict[str, int | Decimal] = {"a": 1, "half": Decimal("0.5"), **_SMALL}
_SCALES = {"dozen": 12, "hundred": 100, **cldr.scale_words("en")}
_SMALL_WORD, _SCALE_WORD = reader.any_of(_SMALL), reader.any_of(_SCALES)
# All the number words in a row. If they do not make one number, as in a year or a range, they are the model's.
_IN_WORDS = re.compile(
    rf"(?<![\w.,$€£-])(?:(?P<currency>[$€£])?{reader.NUMBER}|{_SMALL_WORD}|(?:half )?a(?= (?:{_SCALE_WORD})))\b"
    rf"(?:[ -](?:(?:and|or|to|point) )?(?:{_SMALL_WORD}|{_SCALE_WORD})\b){{0,20}}+"
    r"(?P<goes_on> and a half|[ -](?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)s?\b)?",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"(?<![\w.,:–-])(?P<hours>1[0-2]|0?[1-9])(?:[:.](?P<minutes>[0-5][0-9]))? ?"
    r"(?P<half>(?i:[ap]\.?m\b))(?:(?<=\..)\.(?=[,;)]| [a-z0-9]))?"  # Any other stop also ends the sentence.
)
_DECADE = re.compile(r"(?:\b[Tt]he )?(?<![\w.,–-])(?P<year>(?:1[0-9]|20)[1-9]0)'?s\b")
_UNITS = {"km": "公里", "kg": "公斤", "cm": "厘米", "mm": "毫米", "ml": "毫升", "mg": "毫克"}
_UNIT = re.compile(rf"(?<=[0-9] )(?:{reader.any_of(_UNITS)})(?![\w/²³])")
_PARTS_OF_THE_DAY = {18: "晚上", 13: "下午", 12: "中午", 6: "上午", 0: "凌晨"}  # By their first hour.
_LARGEST_LEFT_TO_THE_MODEL = 20  # "one" is also a pronoun, and these need no regrouping.


def find(text: str) -> list[Found]:
    """In order, with each one's Chinese."""
    units = (_worded(match, Kind.TERM, _UNITS[match[0]]) for match in _UNIT.finditer(text))
    return sorted([*_amounts(text), *_times(text), *units], key=lambda found: found[0])


def _amounts(text: str) -> Iterator[Found]:
    for match in _IN_WORDS.finditer(text):
        first, *rest = re.split("[ -]", match[0].lower().replace("half a", "half").lstrip("$€£"))
        # A bare "a million" is as often a figure of speech.
        is_plain = (first == "a" and len(rest) == 1) or (first[0].isdigit() and not (rest and rest[0] in _SCALES))
        if match["goes_on"] or is_plain or (value := _value(first, rest)) is None:
            continue
        if value > _LARGEST_LEFT_TO_THE_MODEL:
            pattern = (match["currency"] or "") + "{}"
            amount = Expression((value,), pattern, grouped=False, scaled=True, is_worded_by_model=value < 100)
            yield *match.span(), span_for_words(match[0], amount, "zh")


def _value(first: str, rest: list[str]) -> Decimal | None:
    lead = _LEADS.get(first) or (first[0].isdigit() and reader.value_of(first, "en"))
    if not lead:
        return None
    total, group, last_scale = Decimal(0), Decimal(lead), 10**15
    for before, word in zip([first, *rest], rest, strict=False):
        small, scale = _SMALL.get(word, 0), _SCALES.get(word, 0)
        if small and (before in _SCALES or before == "and" or (small < 10 and _SMALL.get(before, 0) >= 20)):
            group += small
        elif scale and scale < 1000 and 0 < group < 100:
            group *= scale
        elif 1000 <= scale < last_scale and group:
            total, group, last_scale = total + group * scale, Decimal(0), scale
        elif word != "and" or before not in _SCALES:
            return None
    return total + group


def _times(text: str) -> Iterator[Found]:
    for match in _CLOCK.finditer(text):
        hours = int(match["hours"]) % 12 + 12 * (match["half"][0] in "pP")
        part = next(word for start, word in _PARTS_OF_THE_DAY.items() if hours >= start)
        clock = f"{int(match['hours'])}{':' + match['minutes'] if match['minutes'] else '点'}"
        yield _worded(match, Kind.NAME, part + clock)
    for match in _DECADE.finditer(text):
        yield _worded(match, Kind.NAME, f"{match['year']}年代")


def _worded(match: re.Match[str], kind: Kind, chinese: str) -> Found:
    return *match.span(), Span(kind, match[0], chinese, is_worded=True)
