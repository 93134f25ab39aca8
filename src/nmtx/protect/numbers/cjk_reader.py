"""Where numeric expressions begin and end in Chinese, Japanese and Korean text.

Numerals are also parts of words: 万 ends the amount in 5万一个月, but begins a word in 2024万圣节. So the stretch
around them is cut into words and expressions in every possible way, and the words' frequencies pick the likeliest.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from nmtx.protect.numbers import cjk_forms, numerals
from nmtx.protect.numbers.cjk_forms import Reading
from nmtx.protect.numbers.expression import Expression, Located, Role
from nmtx.text import chinese

_STRETCH = re.compile(f"[{cjk_forms.CHARACTERS}]+")
MEASURE_WORD = re.compile(
    " ?(?:小时|星期|学期|季度|平米|[晚夜餐顿]|世纪|[美欧日韩港]元|英镑|[港台]币|人民币|卢[布比]"
    "|公[里斤分尺顷]|[厘毫]米|毫[升克]|英[里尺寸亩]"
    "|[平立]方|摄氏|[个只本人名位口户家岁年月天日周次遍回趟倍元圆块角毛分秒度米里斤克吨磅升亩件条张把台辆架艘匹头棵朵]"
    "|[颗粒枚支根双对套份页字篇章节首部集期届级层楼号间座栋所种类项门场局票股笔杯瓶碗盒箱包袋片封幅句步代例宗桶群批]"
    "|[円歳冊軒]|원|명|개|년|달러|번|권|대|장|살|마리|킬로|미터|톤)"
)
_INSIDE_A_NUMBER = re.compile(r"(?<=[0-9])[.,:/]?[0-9]|(?<=[0-9][.,:/~–eE-])[0-9]")
_MONEY = re.compile(" ?(?:[美欧日韩港]?元|[台港]币|円|원|달러)")
_ALREADY_OVER = ("超过", "多于", "逾")
_SIGN_AFTER_A_VALUE = re.compile(f"(?<=[0-9A-Za-z%){numerals.CHARACTERS}])[-−负]")
_CONTEXT, _LONGEST_WORD, _LONGEST_STRETCH, _LONGEST_EXPRESSION = 4, 6, 120, 48  # In characters.

# Negative log-probabilities, on the scale of the dictionary's.
_EXPRESSION, _EACH_DIGIT, _MEASURE_WORD_BONUS = 4.5, 1.5, 3.0
_TWO_IN_A_ROW, _PRICE_PER_ONE, _MEASURED_ABBREVIATION = 7.0, 3.0, 8.0
_UNKNOWN_CHARACTER, _STRAY_NUMERAL = 12.0, 20.0
_CLEAR_LEAD, _LEAD_TO_MULTIPLY = 0.7, 4.0  # With less, two readings remain.


class _Found(NamedTuple):
    start: int
    end: int
    reading: Reading


Path = tuple[_Found, ...]


def read(text: str, language: str, include_optional: bool = False) -> Iterator[Located]:
    """The expressions that hold more than digits. Optional ones are those that a translation may fairly drop."""
    simplified = chinese.simplified_in_place(text)
    for stretch in _STRETCH.finditer(simplified):
        if stretch[0].isascii() or not _has_a_numeral(stretch[0]):
            continue
        if len(stretch[0]) > _LONGEST_STRETCH:
            yield *stretch.span(), Expression((), role=Role.UNREAD)
            continue
        offset = max(0, stretch.start() - _CONTEXT)
        window = simplified[offset : stretch.end() + _CONTEXT]
        for start, end, expression in _read_window(
            window, stretch.start() - offset, stretch.end() - offset, language, include_optional
        ):
            yield offset + start, offset + end, expression


def _is_plain(written: str) -> bool:
    """Digits and their separators alone are read as in any other language."""
    return written.replace("，", "").isascii()


def _has_a_numeral(text: str) -> bool:
    return any(each.isdigit() or each in numerals.CHARACTERS for each in text)


@lru_cache(4096)
def _read_window(text: str, first: int, last: int, language: str, include_optional: bool) -> list[Located]:
    (cost, best), *others = _likeliest_paths(text, first, last, language)
    rivals = [path for other, path in others if other - cost < _lead_needed(text, best, path)]
    disputed = {each for path in rivals for each in _differences(text, best, path)}
    found = []
    if disputed:
        start, end = min(each.start for each in disputed), max(each.end for each in disputed)
        touched = {each for each in best if each.start < end and each.end > start} | disputed
        best = tuple(each for each in best if each not in touched)
        # A model words a small number well enough. A large one it might turn into any other.
        if any(each.reading.expression and max(each.reading.expression.values, default=0) >= 100 for each in touched):
            start, end = min(each.start for each in touched), max(each.end for each in touched)
            found.append((start, end, Expression((), role=Role.UNREAD)))
    for start, end, (expression, *_) in best:
        if expression and (include_optional or _must_arrive(text, start, end, expression)):
            if expression.role is Role.OVER and text.endswith(_ALREADY_OVER, 0, start):
                expression = expression._replace(role=Role.AMOUNT)
            end -= expression.role is Role.AMOUNT and text[end - 1] == "点"  # It only showed where the number ends.
            found += [] if _is_plain(text[start:end]) else [(start, end, expression)]
    return sorted(found, key=lambda each: each[0])


def _lead_needed(text: str, best: Path, other: Path) -> float:
    """To take the 万 of a word for a scale is wrong ten thousand times over, so that must be nearly certain."""
    scaled = {(each.start, each.end - 1) for each in best if text[each.end - 1] in "万亿"}
    multiplies = any((start, end) in scaled and text[start:end].isdigit() for start, end, _ in other)
    return _LEAD_TO_MULTIPLY if multiplies else _CLEAR_LEAD


def _differences(text: str, one: Path, other: Path) -> set[_Found]:
    """The expressions that would be converted on one path only, or to another value."""
    first, second = (
        {
            (each.start, expression.values): each
            for each in path
            if (expression := each.reading.expression) and not expression.is_worded_by_model
            if not _is_plain(text[each.start : each.end])
        }
        for path in (one, other)
    )
    return {(first | second)[key] for key in first.keys() ^ second.keys()}


def _must_arrive(text: str, start: int, end: int, expression: Expression) -> bool:
    """A small numeral is often only a figure of speech, and 一 is most often "a"."""
    if text[start:end] == "一月":  # As often "a month".
        return False
    if expression.role is not Role.AMOUNT or len(expression.values) > 1 or expression.pattern != "{}":
        return True
    value, written = expression.values[0], text[start:end]
    if len(written.rstrip("点")) > 1 or written in "壹贰叁柒捌玖廿卅" or value > 10:
        return True
    stands_alone = not text[end : end + 1].isalpha() and written not in numerals.FORMAL
    is_counted = written[-1] == "点" or text[start - 1 : start] == "第" or MEASURE_WORD.match(text, end)
    return value > 1 and bool(is_counted or stands_alone)


def _likeliest_paths(text: str, first: int, last: int, language: str) -> list[tuple[float, Path]]:
    """The Viterbi algorithm, keeping the few best sets of expressions. Those may stand from `first` to `last`."""
    costs = chinese.word_costs()
    paths: list[dict[Path, float]] = [{} for _ in range(len(text) + 1)]
    paths[0][()] = 0.0

    def offer(end: int, path: Path, cost: float) -> None:
        if cost < paths[end].get(path, float("inf")):
            paths[end][path] = cost

    for start in range(len(text)):
        earlier = sorted(paths[start].items(), key=lambda each: each[1])[:4]
        if not earlier:
            continue
        is_numeral = first <= start < last and (text[start].isdigit() or text[start] in numerals.COMMON)
        words = [(start + 1, _STRAY_NUMERAL if is_numeral else costs.get(text[start], _UNKNOWN_CHARACTER))]
        for end in range(start + 2, min(start + _LONGEST_WORD, len(text)) + 1):
            if (word := text[start:end]) in costs and not _INSIDE_A_NUMBER.match(text, start):
                # Before a measure word, 万一 is not "in case".
                is_counted = not word.strip(numerals.CHARACTERS) and MEASURE_WORD.match(text, end)
                words.append((end, costs[word] + _TWO_IN_A_ROW * bool(is_counted)))
        for path, cost in earlier:
            for end, word_cost in words:
                offer(end, path, cost + word_cost)
        for found in _expressions_from(text, start, last, language) if first <= start < last else ():
            for path, cost in earlier:
                offer(
                    found.end,
                    (*path, found),
                    cost + _cost(text, found, follows_one=bool(path) and path[-1].end == start),
                )
    return sorted(((cost, path) for path, cost in paths[-1].items()), key=lambda each: each[0])


def _expressions_from(text: str, start: int, last: int, language: str) -> Iterator[_Found]:
    if text[start] in " ,，." or _INSIDE_A_NUMBER.match(text, start) or _SIGN_AFTER_A_VALUE.match(text, start):
        return
    for end in range(start + 1, min(start + _LONGEST_EXPRESSION, last) + 1):
        written = text[start:end]
        if written[-1] in " ,，." or _INSIDE_A_NUMBER.match(text, end):
            continue
        # Unless it is money, 100兆 is megabytes, and 3조 is an article of a law.
        if language != "ja" and re.search("[兆조][ 0-9]*$", written) and not _MONEY.match(text, end):
            continue
        if (reading := cjk_forms.read_whole(written, language)) and (
            language != "ko" or _is_korean_number(text, start, end)
        ):
            yield _Found(start, end, reading)


def _is_korean_number(text: str, start: int, end: int) -> bool:
    """Every Korean numeral also spells common words, as 이 is "this" and 제3조 is "Article 3"."""
    written, is_counted = text[start:end], bool(MEASURE_WORD.match(text, end))
    if re.search("[^0-9만억조년월] ", written):
        return False
    if written[0].isascii():
        return is_counted or written[-1] not in numerals.DIGITS or "월" in written
    has_unit = any(each in "십백천만억" for each in written)
    return (
        has_unit and not text[start - 1 : start].isalpha() and (len(written) > 2 or (is_counted and len(written) > 1))
    )


def _cost(text: str, found: _Found, follows_one: bool) -> float:
    start, end, reading = found
    written = text[start:end]
    digits = sum(bool(numerals.DIGITS.get(each)) for each in written) + len(re.findall("[0-9][0-9,.]*", written))
    cost = _EXPRESSION + _EACH_DIGIT * max(1, digits) + reading.oddity
    is_measured = reading.takes_a_measure_word and MEASURE_WORD.match(text, end)
    following = text[end : end + 1]
    # Of the abbreviations, one in 一 can hardly stand before any word: 三百一晚 is 300 a night.
    is_before_a_word = following.isalpha() and (
        following.isascii() or (written[-1] == "一" and following not in "的左了吧呢就是和")
    )
    if reading.is_abbreviated and (is_measured or is_before_a_word):
        cost += _MEASURED_ABBREVIATION
    elif is_measured:
        cost -= _MEASURE_WORD_BONUS
    if reading.expression and reading.expression.role is Role.TIME and text[start - 1 : start] in tuple("午上晨夜早晚"):
        cost -= _MEASURE_WORD_BONUS  # After a time of day.
    if follows_one:  # Rare, but for a price: 三千一个月 is 3,000 a month.
        cost += _PRICE_PER_ONE if written == "一" and is_measured else _TWO_IN_A_ROW
    return cost
