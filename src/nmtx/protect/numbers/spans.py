"""Numeric expressions as protected spans."""

import re
from functools import cache

from nmtx.protect.numbers import cldr, reader, writer
from nmtx.protect.numbers.expression import Expression, Role
from nmtx.protect.spans import Span
from nmtx.text.languages import UNDETERMINED, counts_in_myriads
from nmtx.text.tokens import Kind

_LABEL = re.compile(
    r"(?:\b(?:version|release|v|section|chapter|figure|fig|table|step|rule|article|clause|item|no|paragraph)\.?|[§#]"
    r"|版本|版本号[是为]?|[第图表]) ?$",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?:^|(?P<inside>[^.!?:]) )(?P<name>\w*[A-Z]\w*) $")
_BEFORE_A_QUANTITY = re.compile(
    "(?:about|around|over|under|only|just|nearly|almost|some|at|in|of|for|an?|the|add|use)", re.I
)
_MYRIADS = re.compile("[十百千]?[万亿]")
_UNIT_AFTER = re.compile(r" ?(?:[kcm]?[gml]|oz|lbs?|ft|per ?cent)\b")


def span_for_words(text: str, expression: Expression, target: str) -> Span:
    """For an expression that holds words or numerals."""
    if expression.role is Role.UNREAD:
        return Span(Kind.NUMBER, text, text)
    kind = Kind.NAME if expression.role is Role.DATE else Kind.NUMBER
    span = Span(kind, text, text, number=expression, model_reads_text=True)
    return span if expression.is_worded_by_model else as_placeholder(span, target)


def as_placeholder(span: Span, target: str) -> Span:
    """A span that the model would have read as text, now written for the target language instead."""
    if not span.model_reads_text or not span.number:
        return span
    return span._replace(target=writer.write(span.number, target), model_reads_text=False, is_worded=True)


def span_for_digits(line: str, start: int, end: int, source: str, target: str) -> Span | None:
    """For a run of digits and symbols, if it is a number. Only a quantity gets the target's separators."""
    text = written = line[start:end]
    if not (expression := reader.read_plain(text, source)):
        return None
    has_separators = expression.role is Role.AMOUNT and re.search("[0-9][.,'’][0-9]", text)
    # Spaces read the same in any language, and may part a telephone number. Before a measure word they do not.
    is_spaced = re.fullmatch("[0-9]{1,3}(?: [0-9]{3})+", text) and _is_counted(line, end, source)
    if is_spaced or (has_separators and cldr.separators(target) not in (None, cldr.separators(source))):
        if (
            not expression.grouped
            and expression.pattern == "{}"
            and _is_label(line[max(0, start - 40) : start], text, line[end : end + 9])
        ):
            return Span(Kind.NUMBER, text, text)
        written = writer.write(expression, target)
    return Span(Kind.NUMBER, text, written, number=expression, model_reads_text=expression.is_worded_by_model)


def past_a_scale(line: str, end: int, language: str) -> int:
    """%d万本 cannot be converted, and must not lose its scale. So that stays with the run that ends here."""
    scale = _MYRIADS.match(line, end)
    return (
        scale.end()
        if scale and (_is_counted(line, scale.end(), language) or not line[scale.end() :][:1].isalpha())
        else end
    )


def without_added_scale(following: str, target: str) -> str:
    """The text after a number's placeholder, less a scale word that would multiply the value."""
    match = _added_scale(target).match(following)
    return following[match.end() :] if match else following


@cache
def _added_scale(language: str) -> re.Pattern[str]:
    if counts_in_myriads(language):
        return re.compile("(?!)")  # Those characters also begin words.
    words = [*cldr.scale_words(language), *["hundred"] * (language in ("en", UNDETERMINED))]
    return re.compile(rf"(?: ?(?:{reader.any_of(words)})s?\b)+", re.IGNORECASE)


def _is_counted(line: str, end: int, language: str) -> bool:
    if not counts_in_myriads(language):
        return False
    from nmtx.protect.numbers.cjk_reader import MEASURE_WORD

    return bool(MEASURE_WORD.match(line, end + line.startswith("多", end)))


def _is_label(before: str, number: str, after: str) -> bool:
    """Python 3.11 and Section 2.5 are not decimals. In doubt a number stays, unless it would then read as thousands."""
    is_version = number.endswith("0") and not re.match(r" [a-z]|[^\0-\u2fff]", after)  # As in "upgrade to 3.10".
    if _LABEL.search(before) or is_version or re.match(r" ?(?:[ap]\.?m\b|o'clock)", after):
        return True
    if _UNIT_AFTER.match(after) or "." not in number or not (name := _NAME.search(before)):
        return False
    return bool(name["inside"]) or not (_BEFORE_A_QUANTITY.fullmatch(name["name"]) or re.search(r"\.[0-9]{3}$", number))
