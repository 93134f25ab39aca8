"""Reading numeric expressions, in any language."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import cache

from nmtx.protect.numbers import cldr
from nmtx.protect.numbers.expression import Expression, Located, Role
from nmtx.text.languages import UNDETERMINED, counts_in_myriads

_OTHER_DIGIT = re.compile(r"[^\D0-9]|[٫٬٪]")
_ARABIC_SIGNS = {"٫": ".", "٬": ",", "٪": "%"}
# What any expression with more than digits holds, but a lone 一. Most lines have none, and skip the dictionary.
_MAY_HAVE_NUMERALS = re.compile(
    "[二两兩三四五六七八九十百千万萬亿億兆廿卅壹贰貳叁肆伍柒捌玖拾佰仟壱弐만억조천백십]"
    "|[0-9一] ?[月点點时時折成割월]|[0-9一][米块塊元][0-9一]|[负負下] ?[0-9一]|分之|[陆陸参參]元|[〇零○][〇零○一点點]"
)
NUMBER = r"[0-9]++(?:[.,'’][0-9]++| [0-9]{3}(?![0-9]))*+"
_CURRENCY = "[$€£¥₩₹₽]"
_UNIT = rf" ?(?:[%‰℃℉]|°[CF]?|{_CURRENCY})|(?:[kcm]?[gml]|oz|lbs?|mph|ft|km/h|[kM]Wh?|[kMG]Hz|[kKMGT]B)"
_VALUE = rf"(?P<sign#>[-−+±]?)(?P<before#>[A-Z]{{0,2}}{_CURRENCY} ?)?(?P<number#>{NUMBER})(?P<after#>{_UNIT})?"
_PLAIN = re.compile(f"{_VALUE.replace('#', '1')}(?:(?P<link> ?[-–~±×/] ?){_VALUE.replace('#', '2')})?")
NUMERIC_DATE = re.compile(r"([0-9]{4})[-/.]([01]?[0-9])[-/.]([0-3]?[0-9])|([0-3]?[0-9])\.([01]?[0-9])\.([0-9]{4})")
_CLOCK = re.compile("([0-2]?[0-9]):([0-5][0-9])")
_LINK_WORD = "(?:to|and|or|bis|und|oder|à|et|ou|a|y|o|e|tot|en|до|и|или)"
_LARGEST_WORDED = 12


def with_ascii_digits(text: str) -> str:
    """Of the same length."""
    if text.isascii():
        return text
    return _OTHER_DIGIT.sub(lambda match: _ARABIC_SIGNS.get(match[0]) or str(unicodedata.digit(match[0])), text)


def read_worded(text: str, language: str, include_optional: bool = False) -> list[Located]:
    """The expressions that hold words or numerals: 3到5万, "2.5 million", "October 1". They do not overlap."""
    has_numerals = _MAY_HAVE_NUMERALS.search(text) or (include_optional and "一" in text)
    if counts_in_myriads(language) or (language == UNDETERMINED and has_numerals):
        if not has_numerals:
            return []
        from nmtx.protect.numbers import cjk_reader  # Its patterns take a while to compile.

        return list(cjk_reader.read(text, language, include_optional))
    if not re.search("[0-9]", text):
        return []
    return [each for match in _worded_pattern(language).finditer(text) for each in _worded(match, language)]


def read_plain(text: str, language: str) -> Expression | None:
    """All of the text as digits and symbols: -3.5, $1,200, 10~20%, 14:30, 2024-03-15. None if it is anything else."""
    if text.isdigit() and text.isascii():
        return Expression(
            (Decimal(text),),
            grouped=False,
            is_worded_by_model=len(text) < 3 and text == str(min(int(text), _LARGEST_WORDED)),
        )
    if date := NUMERIC_DATE.fullmatch(text):
        parts = date.groups()[:3] if date[1] else date.groups()[:2:-1]
        return Expression(tuple(map(Decimal, parts)), role=Role.DATE)
    if clock := _CLOCK.fullmatch(text):
        return Expression(tuple(map(Decimal, clock.groups())), role=Role.TIME)
    if not (match := _PLAIN.fullmatch(text)):
        return None
    values, pattern = [], ""
    for end in ("1", "2") if match["link"] else ("1",):
        if (value := value_of(match[f"number{end}"], language)) is None:
            return None
        is_negative = match[f"sign{end}"] in ("-", "−")
        values.append(value.copy_negate() if is_negative else value)
        pattern += match["link"] if end == "2" else ""
        pattern += (
            "" if is_negative else match[f"sign{end}"]
        ) + f"{match[f'before{end}'] or ''}{{}}{match[f'after{end}'] or ''}"
    decimal_sign = (cldr.separators(language) or ".")[0]
    digits = (match["number1"] + (match["number2"] or "")).replace(decimal_sign, "")
    return Expression(tuple(values), pattern, grouped=not digits.isdigit())


def value_of(number: str, language: str) -> Decimal | None:
    """Of digits with the language's own separators. 1,500 is 1500 in English, and 1.5 in German."""
    if number.isdigit():
        return Decimal(number)
    if not (known := cldr.separators(language)):  # Only some spellings can be read without knowing the language.
        readings = {value_of(number, each) for each in ("en", "de")} - {None}
        return readings.pop() if len(readings) == 1 else None
    whole, _, fraction = number.partition(known[0])
    group = re.escape(" " if known[1].isspace() else known[1]).replace("’", "['’]")
    # India groups by two digits, but for the last three.
    if not re.fullmatch(
        rf"[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}|(?: [0-9]{{3}})+)", whole
    ):
        return None
    with suppress(ArithmeticError):
        return Decimal(re.sub("[^0-9]", "", whole) + "." + fraction)
    return None


@cache
def _worded_pattern(language: str) -> re.Pattern[str]:
    scales, months = (any_of(words) for words in (cldr.scale_words(language), cldr.months(language)))
    scaled = rf"{NUMBER} (?i:{scales})"
    day = r"(?:[12][0-9]|3[01]|0?[1-9])(?:st|nd|rd|th|er|º)?"
    year = r"(?:,?(?: de)? (?P<year{}>[12][0-9]{{3}}))?"
    forms = [
        rf"(?P<sign>[-−])?(?P<currency>{_CURRENCY})?"
        rf"(?:(?P<first>{NUMBER})(?: ?[-–~] ?|(?P<link> {_LINK_WORD} )){_CURRENCY}?)?"
        rf"(?P<amount>{scaled}(?: {scaled}){{0,3}})",
        rf"(?P<day1>{day})(?:\.| of| de)? (?P<month1>{months}){year.format(1)}",
        rf"(?P<month2>{months})\.? (?P<day2>{day}){year.format(2)}",
    ]
    return re.compile(rf"(?<![\w.,:/-])(?:{'|'.join(forms)})(?!\w|[.,:/–-][0-9]| ?%)")


def _worded(match: re.Match[str], language: str) -> list[Located]:
    if not match["amount"]:
        year, month, day = (match[f"{part}1"] or match[f"{part}2"] for part in ("year", "month", "day"))
        values = Decimal(year or 0), Decimal(cldr.months(language)[month]), Decimal(re.sub("[^0-9]", "", day))
        return [(*match.span(), Expression(values, role=Role.DATE, is_worded_by_model=True))]
    parts = re.findall(f"({NUMBER}) ([^0-9]+)", match["amount"])
    numbers = [value_of(number, language) for number, _ in parts]
    scales = [cldr.scale_words(language).get(word.strip().lower(), 0) for _, word in parts]
    if None in numbers or not all(scales) or scales != sorted(set(scales), reverse=True):
        return []
    value = sum((number * scale for number, scale in zip(numbers, scales, strict=True) if number), Decimal(0))
    sign, pattern = -1 if match["sign"] else 1, (match["currency"] or "") + "{}"
    if not match["first"]:
        return [(*match.span(), Expression((sign * value,), pattern, scaled=True))]
    first = value_of(match["first"], language)
    last = match.end("link") if match["link"] else match.start("amount")
    end = (last, match.end(), Expression((value,), match.string[last : match.start("amount")] + "{}", scaled=True))
    # In "rose in 2019 to 3 million" the scale is not shared.
    if first is None or (start := sign * first * scales[0]) >= value:
        return [end]
    if match["link"]:  # "between 5 and 10 million". The word is the model's to translate.
        return [(match.start(), match.end("first"), Expression((start,), pattern, scaled=True)), end]
    return [(*match.span(), Expression((start, value), f"{pattern}-{pattern}", scaled=True))]


def any_of(words: Iterable[str]) -> str:
    """A pattern in which the longest word wins."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
