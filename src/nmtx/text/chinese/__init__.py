"""Chinese words and their two scripts. README.md credits the word list."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

_WORDS = Path(__file__).with_name("words.txt")
_LONGEST_WORD = 4  # That is looked at around 著.


@cache
def word_costs() -> dict[str, float]:
    """Each word's negative log-probability. A line of the file has a cost, and then the words that have it."""
    costs: dict[str, float] = {}
    for line in _WORDS.read_text(encoding="utf-8").splitlines():
        cost, *words = line.split(" ")
        costs |= dict.fromkeys(words, float(cost))
    return costs


@cache
def converter(table: str) -> Callable[[str], str]:
    """By the name of an OpenCC table, such as `s2tw`."""
    import opencc

    return opencc.OpenCC(table).convert


def script_for(code: str) -> Callable[[str], str]:
    """What writes Traditional characters for a code such as `zh-Hant` or `zh_HK`. For any other code, `str`."""
    if not (match := re.fullmatch(r"zt|(?:zh|zho|cmn)[-_](?:hant[-_])?(hant|tw|hk|mo)\b.*", code.lower())):
        return str
    convert = converter("s2hk" if match[1] in ("hk", "mo") else "s2tw")
    return lambda text: convert(simplified(text))  # Converted twice, 干扰 would become 幹擾.


def simplified(text: str) -> str:
    converted = text
    if converter("t2s")(text) != text:
        # Taiwan's table knows more variants, but it would take a Simplified 么 for 幺.
        converted = converter("tw2s")(text.replace("么", "麼"))
    if "著" in text and len(converted) == len(text):
        characters = list(converted)
        for match in re.finditer("著", text):
            characters[match.start()] = _zhu_or_zhe(converted, match.start())
        converted = "".join(characters)
    return converted.replace("妳", "你").replace("甚么", "什么")


def simplified_in_place(text: str) -> str:
    """Of the same length, so that a place in one is the same place in the other."""
    converted = converter("t2s")(text)
    return converted if len(converted) == len(text) else text


def _zhu_or_zhe(text: str, place: int) -> str:
    """Taiwan writes 著 for both. The commoner word around it decides: 显著, but 睡着."""
    costs = word_costs()
    words = [
        (costs[word], character)
        for character in "著着"
        for start in range(max(0, place - _LONGEST_WORD + 1), place + 1)
        for end in range(max(start + 2, place + 1), min(start + _LONGEST_WORD, len(text)) + 1)
        if (word := text[start:place] + character + text[place + 1 : end]) in costs
    ]
    return min(words)[1] if words else text[place]
