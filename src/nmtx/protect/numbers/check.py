"""Whether the numbers that a model read as text have arrived in its translation, by value and by count."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache

from nmtx.protect.numbers import cldr, numerals, reader
from nmtx.protect.numbers.expression import Expression, Role
from nmtx.text.languages import UNDETERMINED, counts_in_myriads

_NUMBER = re.compile(rf"(?P<sign>(?<![\w%)])[-−–])?[$€£¥]?(?P<number>{reader.NUMBER})")
_HAS_A_UNIT = re.compile(r"[0-9] ?[^\s\d.,;:!?]|[$€£¥] ?[0-9]|分之")
_DIGITS = re.compile("[0-9]+")
_CHINESE_WORDS = {"半": [30], "刻": [15, 45], "午": [12], "全天": [24], "新冠": [19], "俩": [2], "双": [2]}
_LARGEST_NAMED = 10**6
# CLDR names numbers, but not these.
_ENGLISH_WORDS = {
    0: ["no", "midnight"],
    1: ["once", "single"],
    2: ["twice", "both", "couple", "pair", "double", "each other"],
    3: ["triple", "thrice"],
    10: ["decade"],
    12: ["dozen", "noon", "midnight"],
    15: ["quarter"],
    30: ["half"],
    45: ["quarter"],
    100: ["a hundred"],
    1000: ["a thousand"],
    10**6: ["a million"],
}


def arrived(expected: Sequence[Expression], translation: str, language: str) -> bool:
    """A number may be written in digits or in words. A month counts only as a month, and a day only as a number."""
    found = _Inventory(translation, language)
    for expression in sorted(expected, key=lambda each: each.role is not Role.DATE):
        values = expression.values
        if expression.role is Role.DATE:
            year, month, day = values
            if not found.take_month(month) or not all(found.take(value) for value in (year, day) if value):
                return False
        elif expression.role is Role.TIME:
            if not _time_arrived(values[0], values[1], found):
                return False
        # In 1至3月, the 1 is a month too.
        elif not all(
            found.take(value) or (expression.is_worded_by_model and found.take_month(value)) for value in values
        ) or (re.search("[%‰$€£¥°℃℉A-Za-z]", expression.pattern) and not _HAS_A_UNIT.search(translation)):
            return False
    return True


def invents(expected: Sequence[Expression], chinese: str, translation: str) -> bool:
    """Whether it has digits that stand neither for an expected value nor for numerals in the rest of the source."""
    if not (written := _DIGITS.findall(translation)) or re.search("[0-9百千万萬亿億兆]", chinese):
        return False
    known = {Decimal(0)} | {abs(value) + hours for each in expected for value in each.values for hours in (0, -12, 12)}
    for run in re.findall(f"[{numerals.CHARACTERS}]+", chinese):
        parts = {run[start:end] for start in range(len(run)) for end in range(start + 1, min(start + 4, len(run) + 1))}
        known |= {amount.value for part in parts if (amount := numerals.parse(part, "zh"))}
    known |= {Decimal(value) for word, values in _CHINESE_WORDS.items() if word in chinese for value in values}
    return not known.issuperset(map(Decimal, written))


def _time_arrived(hours: Decimal, minutes: Decimal, found: "_Inventory") -> bool:
    """15:45 may become 3:45, or a quarter to four."""
    has_hours = found.take(hours) or found.take((hours + 12) % 24) or (minutes == 45 and found.take(hours % 12 + 1))
    return has_hours and (not minutes or found.take(minutes))


class _Inventory:
    """The values in a translation. Each can be taken as often as it stands there."""

    def __init__(self, translation: str, language: str) -> None:
        self._language, text = language, reader.with_ascii_digits(translation).replace("\xad", "")
        self._values: Counter[Decimal] = Counter()
        self._months: Counter[Decimal] = Counter()
        self._named: set[Decimal] = set()  # Those whose words have been counted.
        rest = " ".join(text.split())
        if re.search(r"[0-9] \w|\w\.? [0-9]|[^\0-\u2fff]", rest):
            for start, end, expression in reversed(reader.read_worded(rest, language, include_optional=True)):
                self._add(expression)
                rest = f"{rest[:start]}|{rest[end:]}"
        self._rest = re.sub(reader.NUMERIC_DATE, self._add_date, rest)
        for match in _NUMBER.finditer(self._rest):
            self._values.update(-value if match["sign"] else value for value in self._readings(match["number"]))

    def take(self, value: Decimal) -> bool:
        if not self._values[value] and value not in self._named and 0 <= value <= _LARGEST_NAMED and not value % 1:
            self._named.add(value)
            self._values[value] += self._count_words(int(value))
        return _take(self._values, value)

    def take_month(self, month: Decimal) -> bool:
        if not counts_in_myriads(self._language):
            names = cldr.months(self._language)
            self._rest = _month_pattern(self._language).sub(lambda name: self._add_month(names[name[0]]), self._rest)
        return _take(self._months, month)

    def _add(self, expression: Expression) -> None:
        if expression.role is Role.DATE:
            year, month, day = expression.values
            self._months[month] += 1
            self._values.update(filter(None, (year, day)))
        else:
            self._values.update(expression.values)

    def _add_month(self, month: int) -> str:
        self._months[Decimal(month)] += 1
        return "|"

    def _add_date(self, match: re.Match[str]) -> str:
        if date := reader.read_plain(match[0], self._language):
            self._add(date)
        return "|"

    def _readings(self, number: str) -> Iterator[Decimal]:
        """A model may keep the source's separators. That counts only where the target cannot misread them."""
        for language in (self._language, UNDETERMINED):
            if (value := reader.value_of(number, language)) is not None:
                yield value
                return
        yield from map(Decimal, re.findall("[0-9]+", number))

    def _count_words(self, value: int) -> int:
        """Not where they are part of a larger number, as three is of twenty-three and of three hundred."""
        language = "en" if self._language == UNDETERMINED else self._language
        if counts_in_myriads(language):
            return (
                len(re.findall(reader.any_of(cldr.number_words(value, language)), self._rest))
                if language == "ko"
                else 0
            )
        words = {*cldr.number_words(value, language), *_ENGLISH_WORDS.get(value, []) * (language == "en")}
        text, count = self._rest.lower().replace("-", " "), 0
        for match in re.finditer(rf"(?<!\w)(?:{reader.any_of(word.replace('-', ' ') for word in words)})(?!\w)", text):
            before, after = text[: match.start()].split()[-1:], re.findall(r"^ (\w+)", text[match.end() :])
            count += not _continues(before, value, after, language)
        return count


def _continues(before: list[str], value: int, after: list[str], language: str) -> bool:
    """Whether the word before or the word after joins the value into another number."""
    tens, ones, scales = _parts_of_numbers(language)
    joins_before = scales | tens if value < 10 else scales
    joins_after = scales | ones if value >= 20 and value % 10 == 0 else scales
    return not joins_before.isdisjoint(before) or not joins_after.isdisjoint(after)


@cache
def _parts_of_numbers(language: str) -> tuple[set[str], set[str], set[str]]:
    def words(values: Sequence[int]) -> set[str]:
        return {word.split()[-1] for value in values for word in cldr.number_words(value, language)}

    return words(range(20, 100, 10)), words(range(1, 10)), words([100, 1000, 10**6, 10**9])


@cache
def _month_pattern(language: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{reader.any_of(cldr.months(language))})(?!\w)")


def _take(counts: Counter[Decimal], value: Decimal) -> bool:
    if counts[value] <= 0:
        return False
    counts[value] -= 1
    return True
