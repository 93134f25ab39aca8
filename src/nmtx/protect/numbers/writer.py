"""Writing a numeric expression as the target language writes it."""

from decimal import Decimal

from nmtx.protect.numbers import cldr
from nmtx.protect.numbers.expression import Expression, Role
from nmtx.text.languages import counts_in_myriads

# CLDR has no words for these, so other languages get a symbol.
_OVER = {"en": "over {}", "zh": "超过{}", "de": "über {}", "fr": "plus de {}", "es": "más de {}"}
_BELOW = {"en": "below {}", "de": "unter {}"}
_OFF = {"en": "{} off", "zh": "减{}", "ja": "{}引き"}
_MYRIADS = {"ja": "兆億万", "ko": "조억만"}


def write(expression: Expression, language: str) -> str:
    values, role = expression.values, expression.role
    if role is Role.DATE:
        return _date(language, *map(int, values))
    if role is Role.TIME:
        return f"{values[0]}:{values[1]:02}"
    pattern = expression.pattern
    if pattern.index("{}") and values[0] < 0:  # The sign stands before a currency.
        pattern, values = "-" + pattern, (-values[0], *values[1:])
    text = pattern.format(*(_number(value, expression, language) for value in values))
    if role is Role.OVER:
        return (_BELOW.get(language, "<{}") if text[0] == "-" else _OVER.get(language, ">{}")).format(text)
    return _OFF.get(language, "-{}").format(text) if role is Role.DISCOUNT else text


def ordinal_suffix(number: str) -> str:
    """The English ending, which a model that sees only a placeholder cannot know."""
    return "th" if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")


def _number(value: Decimal, expression: Expression, language: str) -> str:
    if expression.scaled:
        value = value.normalize()
        if counts_in_myriads(language):
            units = _MYRIADS.get(language, ["万亿", "亿", "万"])
            for unit, size in zip(units, (10**12, 10**8, 10**4), strict=True):
                if abs(value) >= size and not value % (size // 100):
                    return f"{(value / size).normalize():f}{unit}"
    decimal_sign, group_sign = cldr.separators(language) or (".", "")
    return f"{value:,f}".translate({ord("."): decimal_sign, ord(","): group_sign * expression.grouped})


def _date(language: str, year: int, month: int, day: int) -> str:
    from babel.dates import match_skeleton, tokenize_pattern

    locale = cldr.locale(language) or cldr.locale("en")
    assert locale
    # The fields are filled in here, since a source may name a day that no calendar has.
    wanted = "y" * bool(year) + "MMMM" + "d" * bool(day)
    pattern = locale.datetime_skeletons[match_skeleton(wanted, locale.datetime_skeletons) or "yMMMd"].pattern
    parts = []
    for kind, token in tokenize_pattern(pattern):
        if kind != "field":
            parts.append(str(token))
        elif token[0] in "ML" and int(token[1]) > 2:
            parts.append(locale.months["format" if token[0] == "M" else "stand-alone"]["wide"][month])
        else:
            parts.append(str({"y": year, "M": month, "L": month, "d": day}.get(token[0], "")))
    return "".join(parts).strip()
