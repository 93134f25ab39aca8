"""The forms that a whole numeric expression can take in Chinese, Japanese and Korean: 负三, 3到5万, 八五折, 10月1日.

The text is in Simplified characters. `cjk_reader.py` decides where an expression begins and ends.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from nmtx.protect.numbers import numerals
from nmtx.protect.numbers.expression import Expression, Role
from nmtx.protect.numbers.numerals import DIGITS, UNITS, Amount

_DIGIT = f"[{''.join(DIGITS)}]"
_N = f"[0-9{numerals.CHARACTERS}][0-9{numerals.CHARACTERS}点점个,，. ]*?"  # An amount, if `numerals.parse` agrees.
_SMALL = "(?:[0-9]{1,2}|[零〇一二两三四五六七八九十廿卅]{1,3})"
_LINK = " ?[-~〜–—到至] ?"
_ROUGH = re.compile(f"((?:{_DIGIT}?[十百千万])*)([一二两三四五六七八])([二两三四五六七八九])([十百千]?[万亿]?)")
_PREFIXES = {"百": "h", "千": "k", "兆": "M"}
_BASE_UNITS = {
    "克": "g",
    "米": "m",
    "瓦": "W",
    "瓦时": "Wh",
    "帕": "Pa",
    "焦": "J",
    "焦耳": "J",
    "赫": "Hz",
    "赫兹": "Hz",
}
_BASE_UNITS |= {"伏": "V", "伏特": "V", "卡": "cal", "字节": "B"}
# The characters of all the forms below.
_LINKING = "点점个负下多余几来数又块元毛角分之打折成割引半年月日号时刻년월일到至"
CHARACTERS = f"0-9{numerals.CHARACTERS}{_LINKING}{''.join(_BASE_UNITS)},，. ~〜–—$€£¥₩%/−-"


class Reading(NamedTuple):
    expression: Expression | None  # None if it has no exact value, as 几百万, and is left to the model.
    oddity: float = 0  # As a negative log-probability.
    is_abbreviated: bool = False
    takes_a_measure_word: bool = True


@lru_cache(8192)
def read_whole(text: str, language: str) -> Reading | None:
    """The likeliest reading of all of the text, or None. Two that are as likely give an unread expression."""
    readings = [
        reading for pattern, read in _FORMS if (match := pattern.fullmatch(text)) and (reading := read(match, language))
    ]
    if not readings:
        return None
    best, *others = sorted(readings, key=lambda reading: reading.oddity)
    return (
        best._replace(expression=Expression((), role=Role.UNREAD))
        if others and others[0].oddity == best.oddity
        else best
    )


def _amount(match: re.Match[str], language: str) -> Reading | None:
    sign, currency, text, rough, scale, unit = match.group("sign", "currency", "amount", "rough", "scale", "unit")
    if not (amount := numerals.parse(text + (scale or ""), language)):
        return None
    is_round = text[-1] in UNITS or text[-1] in "0拾佰仟" or "个" in match[0]
    if rough and (amount.is_abbreviated or not is_round or (not scale and (text.isascii() or rough == "来"))):
        return None  # With no scale after it, 多 after digits is the model's to word, and so is 来.
    is_small = amount.value < 100 and not amount.value % 1 and not sign and not currency and not unit
    if is_small and rough:
        return Reading(None)  # 二十多岁 is "in one's twenties".
    expression = Expression(
        (-amount.value if sign else amount.value,),
        f"{'~' * (rough == '来')}{currency or ''}{{}}{unit or ''}",
        Role.OVER if rough and rough != "来" else Role.AMOUNT,
        scaled=True,
        is_worded_by_model=is_small and not any(each in numerals.FORMAL for each in text),
    )
    return Reading(expression, amount.oddity + bool(sign), amount.is_abbreviated)


def _with_unit_as_point(match: re.Match[str], language: str) -> Reading | None:
    """一米六五 is 1.65 m, and 三块五 is 3.50."""
    whole, fraction = numerals.parse(match["whole"], language), re.sub("[毛角分]", "", match["fraction"])
    if not whole or whole.value % 1 or whole.is_abbreviated or (match["unit"] == "米" and whole.value > 9):
        return None
    digits = fraction if fraction.isascii() else numerals.digit_by_digit(fraction)
    pattern, digits = ("{} m", digits) if match["unit"] == "米" else ("{}", digits.ljust(2, "0"))
    expression = Expression((Decimal(f"{whole.value:f}.{digits}"),), pattern)
    return Reading(expression, whole.oddity + 2, is_abbreviated=match[0][-1] not in "毛角分")


def _below_zero(match: re.Match[str], language: str) -> Reading | None:
    """零下3到5度 is below zero at both ends."""
    ends = [amount for text in match.groups() if (amount := numerals.parse(text, language))]
    return Reading(Expression(tuple(-end.value for end in ends), "{} ~ {}"), 3) if len(ends) == 2 else None


def _with_si_unit(match: re.Match[str], language: str) -> Reading | None:
    """In 70千克 the 千 belongs to the unit. A symbol says the same in every language."""
    text, prefix, base = match.group("amount", "prefix", "base")
    inner = read_whole(text, language)
    if (
        not inner
        or not inner.expression
        or inner.is_abbreviated
        or inner.expression.role not in (Role.AMOUNT, Role.OVER)
    ):
        return None
    if (prefix == "百" and base != "帕") or (
        base == "米" and text[-1] in DIGITS and read_whole(text + prefix, language)
    ):
        return None  # 三千米 is said as three thousand metres.
    pattern = f"{inner.expression.pattern} {_PREFIXES[prefix]}{_BASE_UNITS[base]}"
    expression = inner.expression._replace(
        pattern=pattern, grouped=not text.isdigit() or not text.isascii(), is_worded_by_model=False
    )
    return Reading(expression, inner.oddity + 3, takes_a_measure_word=False)


def _range(match: re.Match[str], language: str) -> Reading | None:
    first, last = (numerals.parse(text, language) for text in match.group("first", "last"))
    if not first or not last or not re.search("[百千万亿兆佰仟백천만억조]", match[0]):
        return None
    start = _with_shared_scale(first, match["last"], last)
    if start >= last.value:
        return None
    currency = match["currency"] or ""
    is_symbol = not re.search("[到至]", match[0])
    return Reading(
        Expression((start, last.value), f"{currency}{{}}-{currency}{{}}", scaled=True),
        first.oddity + last.oddity + (2 if is_symbol else 7),
    )


def _with_shared_scale(first: Amount, last_text: str, last: Amount) -> Decimal:
    """In 3到5万 the scale belongs to both ends. In 5000到1万 it cannot."""
    scale, start = Decimal(1), first.value
    for unit in reversed(numerals.trailing_units(last_text)):
        scale *= UNITS[unit]
        if first.value * scale < last.value:
            start = first.value * scale
    return start


def _rough_range(match: re.Match[str], language: str) -> Reading | None:
    if len(values := _values(match[0], language)) != 2:
        return None
    return Reading(Expression(tuple(values), "{}-{}", scaled=True) if values[1] >= 100 else None, 2)


def _values(text: str, language: str) -> list[Decimal]:
    """Of an amount, or the two ends of a rough one: 两三千 is 2,000 to 3,000. Empty if it is neither."""
    texts = [text]
    if (rough := _ROUGH.fullmatch(text)) and DIGITS[rough[3]] - DIGITS[rough[2]] in (1, 2):
        texts = [rough[1] + digit + rough[4] for digit in rough.group(2, 3)]
    values = [amount.value for each in texts if (amount := numerals.parse(each, language))]
    return values if len(values) == len(texts) else []


def _ratio(match: re.Match[str], language: str) -> Reading | None:
    top, bottom = (numerals.parse(text, language) for text in (match["top"], _with_one(match["bottom"])))
    if not top or not bottom or not bottom.value or match[0].isascii():
        return None
    values = [top.value, bottom.value]
    if whole := match.groupdict().get("whole"):  # 三又二分之一
        values[:0] = _values(whole, language)[:1] or [Decimal(0)]
    values[0] *= -1 if match["sign"] else 1
    return Reading(Expression(tuple(values), "{} " * bool(whole) + "{}/{}"), top.oddity + bottom.oddity)


def _with_one(text: str) -> str:
    """A fraction leaves it out: 百万分之一, 百分之百."""
    return "一" + text if text[0] in "百千万亿" else text


def _percentage(match: re.Match[str], language: str) -> Reading | None:
    ends = [_values(_with_one(text), language) for text in match.group("first", "last") if text]
    shares = [value for end in ends for value in end]
    if not all(ends) or len(shares) > 2 or shares != sorted(set(shares)) or (match["sign"] and len(shares) > 1):
        return None
    factor = Decimal(-100 if match["sign"] else 100) / UNITS[match["per"]]
    pattern, role = "-".join(["{}%"] * len(shares)), Role.OVER if match["over"] else Role.AMOUNT
    expression = Expression(tuple(share * factor for share in shares), pattern, role, scaled=True)
    return Reading(expression, -2, takes_a_measure_word=False)


def _tenths(match: re.Match[str], language: str) -> Reading | None:
    """三成五 is 35%, and 七八成 is 70% to 80%. In Japanese, 3割引 is 30% off."""
    amounts = [numerals.parse(text, language) for text in match.group("first", "last") if text]
    values = [10 * amount.value for amount in amounts if amount and 0 < amount.value <= 10]
    if len(values) < len(amounts) or values != sorted(set(values)) or (language == "ja") != (match["unit"] != "成"):
        return None
    if rest := match["rest"]:
        values[-1] += 5 if rest == "半" else int(DIGITS.get(rest, rest))
    role = Role.DISCOUNT if match["unit"] == "割引" else Role.AMOUNT
    expression = Expression(tuple(values), "-".join(["{}%"] * len(values)), role, scaled=True)
    return Reading(expression, 3 + 2 * bool(rest), takes_a_measure_word=False)


def _discount(match: re.Match[str], language: str) -> Reading | None:
    """打八折 says that 80% is paid. 八五折, 85折 and 8.5折 all say 85%."""
    paid = [re.sub("[.点]", "", text) for text in match.group("first", "last") if text]
    if len(paid) == 1 and len(rough := _values(match["last"], language)) == 2 and rough[1] - rough[0] == 1:
        paid = list(map(str, rough))  # 两三折. If 七八折 means 78%, that is within this range too.
    shares = [Decimal("0." + (text if text.isascii() else numerals.digit_by_digit(text))) for text in paid]
    if not all(shares) or language == "ja" or "10" in paid:
        return None
    values = tuple(sorted(100 - 100 * share for share in shares))
    expression = Expression(values, "-".join(["{}%"] * len(values)), Role.DISCOUNT, scaled=True)
    return Reading(expression, 2, takes_a_measure_word=False)


def _digits(match: re.Match[str], language: str) -> Reading | None:
    """A year or a code, read out digit by digit; but not 七八个, a list (一三五) or an idiom (七七八八)."""
    digits = numerals.digit_by_digit(match[0])
    steps = {int(after) - int(before) for before, after in pairwise(digits)}
    if (
        (len(steps) == 1 and steps != {0} and "0" not in digits)
        or len(digits) == 2
        or re.fullmatch(r"(.)\1(?!\1)([^0])\2", digits)
    ):
        return Reading(None, 4 if len(digits) == 2 else 1)
    zeros = "0" * (len(digits) - len(digits.lstrip("0") or "0"))
    return Reading(Expression((Decimal(digits),), zeros + "{}", grouped=False), 1)


def _date(match: re.Match[str], language: str) -> Reading | None:
    year = match["year"] or "0"
    month, day = (numerals.parse(text or "0", language) for text in match.group("month", "day"))
    if not month or not day or not 1 <= month.value <= 12 or day.value > 31 or match["month"] == "两":
        return None
    values = Decimal(year if year.isascii() else numerals.digit_by_digit(year)), month.value, day.value
    return Reading(Expression(values, role=Role.DATE, is_worded_by_model=True), -6, takes_a_measure_word=False)


def _time(match: re.Match[str], language: str) -> Reading | None:
    written = {"半": "30", "一刻": "15", "三刻": "45"}.get(match["minutes"], match["minutes"] or "0").removesuffix("分")
    hours, minutes = (numerals.parse(text, language) for text in (match["hours"], written.lstrip("零") or "0"))
    if not hours or not minutes or hours.value > 24 or minutes.value > 59:
        return None
    if not match["minutes"]:  # 三点 may be three o'clock or three points. Either way the 3 must arrive.
        expression = Expression((hours.value,), is_worded_by_model=hours.value <= 12 or not match["hours"].isascii())
        return Reading(expression, -1, takes_a_measure_word=False) if match[0][-1] == "点" else None
    if minutes.value < 10 and match[0][-1] != "分":
        return None  # 三点五 is 3.5.
    oddity = 5 if len(written) == 1 and not written.isascii() else 0  # 九点五分 may as well be a score.
    expression = Expression((hours.value, minutes.value), role=Role.TIME, is_worded_by_model=True)
    return Reading(expression, oddity, takes_a_measure_word=False)


_SIGN = "(?P<sign>负|零下 ?|[-−])?"
_CURRENCY = "(?P<currency>[$€£¥₩])?"
_PAID = f"[0-9](?:\\.?[0-9])?|{_DIGIT}(?:点?{_DIGIT})?"
_TENTHS = f"[0-9](?:\\.[0-9])?|10|十|{_DIGIT}"
_READERS: dict[str, Callable[[re.Match[str], str], Reading | None]] = {
    f"{_SIGN}{_CURRENCY}(?P<amount>{_N})(?:个?(?P<rough>[多余几来])(?:个?(?P<scale>[万亿]+))?)?"
    "(?P<unit>%| ?[$€£¥₩])?": _amount,
    f"(?P<whole>{_N})(?P<unit>[米块元])"
    f"(?P<fraction>[0-9]{{1,2}}|{_DIGIT}(?:[毛角]?{_DIGIT}分?|[毛角])?)": _with_unit_as_point,
    f"零下({_N}){_LINK}({_N})": _below_zero,
    f"(?P<amount>.+?) ?(?P<prefix>[百千兆])(?P<base>{'|'.join(_BASE_UNITS)})": _with_si_unit,
    f"{_CURRENCY}(?P<first>{_N}){_LINK}[$€£¥₩]?(?P<last>{_N})": _range,
    _ROUGH.pattern: _rough_range,
    f"{_SIGN}(?P<top>{_N})/(?P<bottom>{_N})": _ratio,
    f"{_SIGN}(?:(?P<whole>{_N})又)?(?P<bottom>{_N})分之(?P<top>{_N})": _ratio,
    f"{_SIGN}(?P<per>[百千万])分之(?P<first>{_N})"
    f"(?:{_LINK}(?:(?P=per)分之)?(?P<last>{_N}))?(?P<over>[多几])?": _percentage,
    f"(?:(?P<first>{_TENTHS})(?:{_LINK}|(?<![0-9])))?(?P<last>{_TENTHS}) ?"
    "(?P<unit>成|割引?)(?P<rest>[1-9一二三四五六七八九半])?": _tenths,
    f"打? ?(?:(?P<first>{_PAID})折?{_LINK})?(?P<last>{_PAID}) ?折": _discount,
    "[零〇○幺一二三四五六七八九]{2,}": _digits,
    f"(?:(?P<year>[0-9]{{4}}|{_DIGIT}{{4}}) ?[年년] ?)?"
    f"(?P<month>{_SMALL}) ?[月월](?: ?(?P<day>{_SMALL}) ?[日号일])?": _date,
    f"(?P<hours>{_SMALL}) ?[点时] ?(?P<minutes>半|[一三]刻|{_SMALL}分?)?": _time,
    f"[几数][十百千万亿]+|[百千万亿]+|{_N}几[十百千][万亿]?|[百千万]分之几十?": lambda *_: Reading(None, 3),
}
_FORMS = [(re.compile(pattern), read) for pattern, read in _READERS.items()]
