"""Runs of text that are not words: a telephone number, a timestamp, a formula, a file name. Each is one span.

In Chinese, Japanese and Korean, that is any run of digits, symbols and letters of another script. Elsewhere it is
a token that does not look like a word. A GAP may be part of a run; a BARRIER never is.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from nmtx.protect.spans import GAP
from nmtx.text.languages import counts_in_myriads, is_latin

BARRIER = "\ufded"
Run = tuple[int, int]  # Start and end.

_LATIN = r"A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u036f\u1e00-\u1eff"
_WORD = f"[{_LATIN}]"
# All below the CJK blocks, but for typographic quotes, dashes and ellipses. A full-width comma may group digits.
_IN_CJK = re.compile(
    rf"(?:[ -\xaa\xac-\xb6\xb8-\xba\xbc-\u10ff\u1200-\u2013\u2030-\u2bff{GAP}]|(?<=\w)’(?=[a-z])"
    r"|(?<=[A-Z0-9])·(?=[0-9])|(?<=[0-9])，(?=[0-9]{3}(?![0-9])))+"
)
_TOKEN = re.compile(rf"[!-~\xa2-\xaa\xac-\xba\xbc-\xbe\xc0-\u036f\u1e00-\u1eff\u2010-\u2013\u2019\u2030-\u2bff{GAP}]+")
_WORDS = re.compile(rf"""[{_LATIN}\-‐‑–'’"/&.,;:!?()\[\]*·ªº]+""")
_CODE = re.compile(r"(?:^|\W)\w\w+\.[a-z]{2}|\w\((?:\w+,|\))|^[./*]\W?\w.*[./]|^\.[a-z]|^--[a-z]|^-[a-zB-HJ-Z]$")
# The number in 22nd, mid-1990s, 5-year-old and %s's. The letters around it are words.
_WITH_AN_ENDING = re.compile(
    rf"(?:(?:mid|pre|post|under|over|top)-)?(?P<number>[$€£]?[0-9][0-9.,:]*+%?|{GAP})"
    rf"(?:st|nd|rd|th|s|[ap]\.?m\.?|er?|[ºª]|\(s\))?(?:[-'’]{_WORD}++|/{_WORD}{{3,}}+)*"
)
_OPERAND = r"(?:[-(]{0,3}+(?:[0-9][0-9.,]{0,30}(?<![.,])[a-z]?|[A-Za-z])[²³]?\)*+)"
# Such as x < 3, whose letters alone would pass for words.
_FORMULA = re.compile(rf"(?<![\w.,]){_OPERAND}(?: (?:[+*/×÷=<>≤≥≠≈±^]|[<>=!]=) {_OPERAND})+(?!\w)")
_CONTINUES = re.compile(r"[0-9] [0-9%‰€$£¥₽°℃℉]|[0-9] \([0-9]|[0-9]\) [0-9]|[$€£] [0-9]")
_MARK = re.compile(r"[()\[\],;]")
_OPENING = re.compile(r"(?:-(?=[0-9$€£¥])|--?(?=[A-Za-z])|\.{0,2}/(?=[A-Za-z])|(?<!\.)\.(?=[a-z])).$")
_SPACED_GROUP = re.compile("(?<=[0-9] ), [0-9]{3}(?![0-9])")  # 10 , 000 in tokenised text.
_BRACKETS = {"(": ")", "[": "]"}
_PUNCTUATION = " ,.;:!?\"'’–‐"


def find(text: str, language: str) -> list[Run]:
    if counts_in_myriads(language):
        pieces = [run for match in _IN_CJK.finditer(text) for run in _pieces(text, *match.span())]
        return [run for run in pieces if _says_something(text[slice(*run)])] if pieces else []
    runs = [*_non_words(text), *(match.span() for match in _FORMULA.finditer(text))]
    if not text.isascii() and is_latin(language):
        runs += [match.span() for match in _other_script().finditer(text)]
    return _merged(text, sorted(runs))


def is_word(token: str) -> bool:
    return bool(_WORDS.fullmatch(token)) and not _CODE.search(token)


def _non_words(text: str) -> Iterator[Run]:
    for match in _TOKEN.finditer(text):
        if match[0].isalpha():
            continue
        for start, end in _pieces(text, *match.span()):
            token = text[start:end]
            if (number := _WITH_AN_ENDING.fullmatch(token)) and token[-1] != "%":
                yield start + number.start("number"), start + number.end("number")
            elif not is_word(token) and _says_something(token):
                yield start, end


def _merged(text: str, runs: list[Run]) -> list[Run]:
    """Those that overlap, and across a space, groups of digits and a number with its sign."""
    merged: list[Run] = []
    for start, end in runs:
        if merged and (start <= merged[-1][1] or _CONTINUES.fullmatch(text, max(0, merged[-1][1] - 1), start + 1)):
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _pieces(text: str, start: int, end: int) -> Iterator[Run]:
    """Without the sentence's own punctuation, which may stand around the run or, typed in ASCII, inside it."""
    opened: list[int] = []
    cuts = []
    for match in _MARK.finditer(text, start, end):
        place, mark = match.start(), match[0]
        if mark in _BRACKETS:
            opened.append(place)
        elif opened and mark == _BRACKETS[text[opened[-1]]]:
            opened.pop()
        elif mark in ")]" or (not opened and _ends_a_clause(text, place)):
            cuts.append(place)
    for cut in [*sorted(cuts + opened), end]:
        if (run := _trimmed(text, start, cut))[0] < run[1]:
            yield run
        start = cut + 1


def _ends_a_clause(text: str, place: int) -> bool:
    """Not between two digits or two words, as in 1,200 and "Hello, world"."""
    before, after = text[place - 1 : place], text[place + 1 : place + 3]
    if _SPACED_GROUP.match(text, place):
        return False
    return not ((before.isdigit() and after[:1].isdigit()) or (before.isalpha() and after.lstrip()[:1].isalpha()))


def _trimmed(text: str, start: int, end: int) -> Run:
    for _ in range(4):  # Quotes inside brackets, and so on.
        run = text[start:end]
        inner = run.lstrip(_PUNCTUATION + "-/")
        # A sign, an option, a path and a suffix keep what opens them: -5, --all, ./a, .txt
        kept = _OPENING.search(run, max(0, len(run) - len(inner) - 3), len(run) - len(inner) + 1)
        start += kept.start() if kept else len(run) - len(inner)
        end = start + len(text[start:end].rstrip(_PUNCTUATION + "-"))
        closing = _BRACKETS.get(text[start : start + 1])
        if not closing or end - start < 2 or text.find(closing, start, end) != end - 1:
            break
        start, end = start + 1, end - 1
    return start, end


def _says_something(run: str) -> bool:
    """More than punctuation."""
    if any(each.isalnum() or each == GAP for each in run):
        return True
    symbols = [each for each in run if unicodedata.category(each)[0] == "S" or each in "%‰{}#@\\"]
    return not set(symbols) <= set("~`^") or run.count("^") > 1


@cache
def _other_script() -> "re.Pattern[str]":
    """Words of another script in Latin text, with their combining marks."""
    word = r"[^\W\0-\u036f\u1e00-\u218f][\u0300-\u1dff\u1f00-\u1fff\u200c\u200d\u3041-\ud7ff\U00020000-\U000323af]*+"
    return re.compile(f"{word}(?: {word}){{0,20}}")
