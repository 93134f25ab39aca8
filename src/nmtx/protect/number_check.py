"""Whether a number that was left to the model has arrived in its translation."""

import re
from decimal import Decimal

from nmtx.protect import numbers
from nmtx.protect.spans import Span
from nmtx.text.languages import counts_in_myriads, is_cjk

_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+| [0-9]{3}(?![0-9]))*")
_WRITTEN_WITH = {
    ".": re.compile(r"(?:[0-9]+|[0-9]{1,3}(?:[, ][0-9]{3})+)(?:\.[0-9]+)?"),
    ",": re.compile(r"(?:[0-9]+|[0-9]{1,3}(?:[. ][0-9]{3})+)(?:,[0-9]+)?"),
}
_NAMES = {
    "en": "zero|no|midnight one|a|an|first|once|january|single two|second|twice|february|both|couple|double "
    "three|third|march|triple four|fourth|april|quarter five|fifth|may six|sixth|june seven|seventh|july "
    "eight|eighth|august nine|ninth|september ten|tenth|october eleven|eleventh|november "
    "twelve|twelfth|december|dozen|noon|midnight",
    "de": "null|kein.* ein.*|erste.?|januar zwei.*|beide.?|februar drei.*|dritte.?|märz vier.*|april "
    "fünf.*|mai sechs.*|juni sieb.*|juli acht.*|august neun.*|september zehn.*|oktober elf.*|november "
    "zwölf.*|dezember",
    "zh": "零|〇 一 二|两|兩 三 四 五 六 七 八 九 十 十一 十二",
}


def keeps_numbers(source: str, translation: str, language: str) -> bool:
    """Whether each number arrived, in digits or by name. A small one passes if we do not know the names."""
    for number in map(int, re.findall("[0-9]{1,4}", source)):
        forms = f"(?<![0-9])0?{number}(?![0-9])"
        if number <= 12:
            if language not in _NAMES:
                continue
            names = _NAMES[language].split()[number].replace(".", r"\w")
            forms += f"|{names}" if is_cjk(language) else rf"|\b(?:{names})\b"
        if not re.search(forms, translation, re.IGNORECASE):
            return False
    return True


def has_value(span: Span, translation: str, source: str, target: str) -> bool:
    """Whether a number is there in any fair form: 1,500.5 as 1.500,5, $50 as 50 $, or 300万 as 3 million."""
    if span.target[0] in "-−" and not re.search("[-−–][$€£¥]?[0-9]", translation):
        return False
    unit = re.sub(r"[-−+0-9.,:/ ]", "", span.source) if span.source == span.target else ""
    if unit and unit not in translation and not re.search(r"[0-9] ?[^\W\d]|分之", translation):
        return False
    found = {value for token in _NUMBER.findall(translation) for value in _readings(token, target)}
    found |= set(map(numbers.scaled_value, re.findall(numbers.SCALED_NUMBER, translation)))
    found |= set(map(numbers.myriad_value, re.findall(numbers.MYRIAD_NUMBER, translation)))
    if span.source == span.target:
        wanted = [_readings(token, source) for token in _NUMBER.findall(span.source)]
        if len(wanted) > 1 or not wanted[0]:  # A date or a time, whose small parts may become words.
            wanted = [{Decimal(part)} for part in re.findall("[0-9]+", span.source) if Decimal(part) > 12]
        return all(readings & found for readings in wanted)
    for written in span.target.split("-"):
        value = numbers.myriad_value(re.sub("[$€£¥−+]", "", written)) if written.strip("$€£¥") else None
        # We know the words for millions in few languages. In the others, the digits before the word must do.
        knows_words = target == "en" or counts_in_myriads(target)
        if value and not found & {value, value if knows_words else value.scaleb(-(value.adjusted() // 3 * 3))}:
            return False
    return True


def _readings(token: str, language: str) -> set[Decimal]:
    """1,125 is over a thousand in English and Chinese. Elsewhere it may be that, or a little over one."""
    marks = [mark for mark, form in _WRITTEN_WITH.items() if form.fullmatch(token)]
    marks = marks[:1] if language == "en" or counts_in_myriads(language) else marks
    return {Decimal(re.sub(f"[^0-9{mark}]", "", token).replace(",", ".")) for mark in marks}
