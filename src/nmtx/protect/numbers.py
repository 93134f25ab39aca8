"""Numbers whose form changes between languages while their value must not."""

import re
from decimal import Decimal

from nmtx.text.languages import counts_in_myriads

_DIGITS = dict(zip("零一二三四五六七八九〇两兩", [*range(10), 0, 2, 2], strict=True))
_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_UNITS |= {"만": 10**4, "억": 10**8}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

DECIMAL = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,6}|[0-9]{1,20})(?:\.[0-9]{1,20})?"
_DIGIT, _LARGE = "[一二三四五六七八九两兩]", "(?:[十百千]?[万萬]?[亿億]|[十百千]?[万萬]|千|百(?!分))"
# 2万, 3.5亿, 1亿2000万, 2万5, 2万多; and 三千八百四十七, but not 千万, 万一 or 两三千.
MYRIAD_NUMBER = (
    rf"(?:{DECIMAL}[多余]?{_LARGE}){{1,4}}(?:[0-9]{{1,4}}(?![0-9]))?"
    rf"|(?<![一二三四五六七八九两兩十几数周期拜第统唯])(?!.千[万萬][别別不要记記])(?:{_DIGIT}?十{_DIGIT}?(?=[万萬亿億])|{_DIGIT}){_LARGE}"
    rf"(?:[零〇]?(?:{_DIGIT}?十{_DIGIT}?|{_DIGIT}(?![起样定直般共些])){_LARGE}?|[万萬亿億]){{0,8}}"
)
SCALED_NUMBER = rf"{DECIMAL} (?:{'|'.join(_SCALES)})\b"
# In 3到5万 and "2-3 million" the scale belongs to both ends.
RANGE_START = rf"(?:{DECIMAL}|{_DIGIT})"
RANGE_LINK = "(?:[-~–—到至]| to )"

DATE = "(?:[0-9]{4}年)?(?:1[0-2]|0?[1-9])月(?:[0-3]?[0-9][日号號])?"
YEAR = "[一二][〇零一二三四五六七八九]{3}(?=年)"
CLOCK = "[0-2]?[0-9][点點时時][0-5]?[0-9]分"

_THE_MODELS = re.compile(f"1[0-2]|[0-9]|{DATE}|{CLOCK}")
_MONTHS = re.findall(r"\w+", "January February March April May June July August September October November December")


def myriad_value(text: str) -> Decimal:
    """The value of a match of MYRIAD_NUMBER."""
    total = section = number = Decimal(0)
    unit = 1
    items = re.findall(f"{DECIMAL}|[^多余]", text)
    for item in items:
        if item not in _UNITS:
            number = Decimal(_DIGITS.get(item, item.replace(",", "")))
            unit = unit if number else 1
            continue
        unit = _UNITS[item]
        if unit < 10**4:
            section += (number or (1 if item == "十" else 0)) * unit
        elif total < unit:  # In 1万2千亿 the 亿 multiplies all that came before.
            total, section = (total + section + number) * unit, Decimal(0)
        else:
            total, section = total + (section + number) * unit, Decimal(0)
        number = Decimal(0)
    # A last lone digit takes the next unit down: 两万五 is 25,000.
    return total + section + number * (max(1, unit // 10) if len(items[-1]) == 1 else 1)


def scaled_value(text: str) -> Decimal:
    """The value of a match of SCALED_NUMBER."""
    number, scale = text.split()
    return Decimal(number.replace(",", "")) * _SCALES[scale]


def range_start(start: str, end: str, end_value: Decimal) -> Decimal:
    """The value of a match of RANGE_START. It has the end's scale unless it is written out, as in 5000到1万."""
    first = re.match(f"{DECIMAL}|[十一二三四五六七八九两兩]+", end)
    value, unscaled_end = myriad_value(start), myriad_value(first[0]) if first else 0
    return value * 10 ** (end_value / unscaled_end).adjusted() if value < unscaled_end else value


def write(value: Decimal, language: str) -> str:
    if counts_in_myriads(language):
        units = {"ja": "億万", "ko": "억만"}.get(language, "亿万")
        for unit, size in zip(units, (10**8, 10**4), strict=True):
            if value >= size:
                return f"{(value / size).normalize():f}{unit}"
    # Other languages read a comma as the decimal point, so they get no separators.
    return f"{value.normalize():,f}" if language == "en" else f"{value.normalize():f}"


def is_the_models(text: str) -> bool:
    """Counts up to twelve, dates and clock times change their form, so the model translates them."""
    return _THE_MODELS.fullmatch(text) is not None


def write_year(text: str) -> str:
    return "".join(str(_DIGITS[digit]) for digit in text)


def write_date(text: str) -> str:
    """A match of DATE in English, for when the model has got it wrong."""
    *year, month = re.findall("[0-9]+", text.partition("月")[0])
    day = [str(int(day)) + "," * len(year) for day in re.findall("[0-9]+", text.partition("月")[2])]
    return " ".join([_MONTHS[int(month) - 1], *day, *year])


def write_clock(text: str) -> str:
    hours, minutes = re.findall("[0-9]+", text)
    return f"{hours}:{minutes:0>2}"


def ordinal_suffix(number: str) -> str:
    """The English ending, which a model that sees only a placeholder cannot know."""
    return "th" if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")
