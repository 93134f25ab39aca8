"""The value of an amount in Chinese, Japanese or Korean numerals, alone or mixed with digits: 三千零五, 1.5亿, 3만."""

import re
from decimal import Decimal
from typing import NamedTuple

_ORDINARY, _FORMAL, _HANGUL = "零一二三四五六七八九", "零壹贰叁肆伍陆柒捌玖", "영일이삼사오육칠팔구"
DIGITS = {digit: value for digits in (_ORDINARY, _FORMAL, _HANGUL) for value, digit in enumerate(digits)}
DIGITS |= {"〇": 0, "○": 0, "幺": 1, "壱": 1, "两": 2, "弐": 2, "参": 3}
UNITS = {"兆": 10**12, "亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}
_SPELLINGS = {"億": "亿", "萬": "万", "仟": "千", "佰": "百", "拾": "十", "廿": "二十", "卅": "三十"} | dict(
    zip("조억만천백십", UNITS, strict=True)
)
CHARACTERS = "".join([*DIGITS, *UNITS, *_SPELLINGS])
COMMON = _ORDINARY + "两十百千万亿"
FORMAL = _FORMAL[1:] + "壱弐参仟佰拾"

_USUAL_SPELLING = str.maketrans(_SPELLINGS)
_IN_DIGITS = re.compile(r"(?:[0-9]{1,3}(?:[,， ][0-9]{3}){1,5}|[0-9]{1,16})(?:\.[0-9]{1,8})?")
_DECIMAL = re.compile(f"([^点0-9]+)[点점]([{''.join(DIGITS)}]+)([十百千]?万?[亿兆]?)")
_SPACE_BESIDE_A_UNIT = re.compile("(?<=[^0-9]) | (?=[^0-9])")


class Amount(NamedTuple):
    value: Decimal
    oddity: float = 0  # How unusual this spelling is, as a negative log-probability.
    is_abbreviated: bool = False  # 两万五 for 25,000. No measure word follows that form.


def parse(text: str, language: str) -> Amount | None:
    """None unless all of the text is one well-formed amount."""
    if any(each in FORMAL for each in text) and any(each in "一二三四五六七八九十" for each in text):
        return None  # Several formal numerals are also common words, as in 三十参加.
    text = _SPACE_BESIDE_A_UNIT.sub("", text.translate(_USUAL_SPELLING))
    if language == "ja" and text.startswith("万"):  # Unlike 千, it needs its 一.
        return None
    is_chinese = language not in ("ja", "ko")
    if not (decimal := _DECIMAL.fullmatch(text)):
        return _amount(text, is_chinese)
    whole, fraction, units = decimal.groups()
    amount = _amount(whole, is_chinese)
    if not amount or amount.is_abbreviated or "两" in fraction or (units and amount.value >= 10_000):
        return None
    value = Decimal(f"{amount.value:f}.{digit_by_digit(fraction)}")
    for unit in units:
        value *= UNITS[unit]
    return Amount(value, amount.oddity + (9 if units == "十" else 1))  # 三点五十 is a time.


def digit_by_digit(text: str) -> str:
    """二〇二四 as 2024."""
    return "".join(str(DIGITS[digit]) for digit in text)


def trailing_units(text: str) -> str:
    """千万 for 三千万."""
    text = text.translate(_USUAL_SPELLING)
    return text[len(text.rstrip("".join(UNITS))) :]


def _amount(text: str, is_chinese: bool, before_a_myriad: bool = False) -> Amount | None:
    """Split at the largest unit: what stands before it is multiplied by it, and what stands after is added."""
    unit = next((unit for unit in UNITS if unit in text), None)
    if not unit:
        if _IN_DIGITS.fullmatch(text):
            return Amount(Decimal(re.sub("[,， ]", "", text)))
        return Amount(Decimal(DIGITS[text])) if text in DIGITS else None
    before, _, after = text.partition(unit)
    times = _multiplier(before.removesuffix("个") if unit == "亿" else before, unit, is_chinese, before_a_myriad)
    rest = _remainder(after, UNITS[unit], is_chinese)
    if not times or not rest or (after and times.value % 1) or (rest.is_abbreviated and times.value >= 100):
        return None
    return Amount(times.value * UNITS[unit] + rest.value, times.oddity + rest.oddity, rest.is_abbreviated)


def _multiplier(text: str, unit: str, is_chinese: bool, before_a_myriad: bool) -> Amount | None:
    if not text:  # Chinese says 一百, where Japanese and Korean say 百.
        return Amount(Decimal(1)) if unit == "十" or (not is_chinese and UNITS[unit] <= 10**4) else None
    amount = _amount(text, is_chinese, before_a_myriad=UNITS[unit] >= 10**4)
    if not amount or not amount.value or (text[0] == "0" and text[1:2] != "."):
        return None
    if UNITS[unit] >= 10**4:
        # Four exact digits are more often a year or a code, as in 2024万达年会.
        return Amount(amount.value, amount.oddity + 5 * bool(re.fullmatch("[0-9]{3}[1-9]|20[0-9]{2}(?<!00)", text)))
    if amount.value < 10:
        is_bare = text.isascii() and not before_a_myriad  # 5百 is seldom written for 500, and 5十 never for 50.
        return amount._replace(oddity={"十": 9, "百": 3}.get(unit, 0)) if is_bare else amount
    # Accounts are kept in 千元 and 百万元, as in 1,234千元.
    oddity = {"千": 6, "百": 2 if before_a_myriad else 10}.get(unit)
    return Amount(amount.value, oddity) if oddity and text.isascii() else None


def _remainder(text: str, unit: int, is_chinese: bool) -> Amount | None:
    if not text:
        return Amount(Decimal(0))
    has_zero = DIGITS.get(text[0]) == 0 or text[0] == "0"
    amount = _amount(text[1:] if DIGITS.get(text[0]) == 0 else text, is_chinese)
    if not amount or not 0 < amount.value < unit or (text[-1] == "两" and not has_zero):
        return None
    if has_zero or not is_chinese or amount.value * 10 >= unit:
        return amount
    if len(text) == 1 and text != "十":  # A last lone digit takes the next unit down.
        return Amount(amount.value * (unit // 10), 2, is_abbreviated=True)
    return amount._replace(oddity=amount.oddity + (5 if text.isascii() else 2))  # A skipped place should have a 零.
