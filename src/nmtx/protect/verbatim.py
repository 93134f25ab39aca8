"""The spans that are carried over letter for letter in any language: addresses, code, placeholders, tags, emoji."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from nmtx.protect import arguments, tags
from nmtx.protect.spans import Found
from nmtx.text.languages import CJK_PUNCTUATION, HAN, KANA

if TYPE_CHECKING:
    import regex

# Every repeat is bounded or cannot start twice in one run, so that matching stays linear.
_URL_CHARACTER = r"[\p{Latin}0-9\-._~:/?#@!$&*+,;=%|]"
_URL_TAIL = (
    rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}{{0,200}}\)|\[{_URL_CHARACTER}{{0,50}}\]|\{{\w{{1,50}}\}})*"
    # Chinese after a URL is part of it only where a space or the line's end closes it.
    rf"(?:(?<=[/=])[{HAN}{KANA}][^\s{CJK_PUNCTUATION}]{{0,200}}+(?!\S))?(?<![.,;:!?])"
)
_DOMAINS = "com|org|net|edu|gov|io|cn|de|uk|jp|fr|info|dev|app|ai|co"
_NAMES = [
    r"``[^`]{1,1000}``|`[^`]{1,1000}`",
    rf"(?<![A-Za-z0-9])(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:){_URL_TAIL}",
    r"(?<![\p{Latin}0-9._%+-])[\p{Latin}0-9._%+'-]{1,64}+@(?:[\p{Latin}0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}",
    rf"(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]{{1,63}}+\.){{1,8}}(?:{_DOMAINS})(?![A-Za-z0-9])(?:[/:]{_URL_TAIL})?",
    r"(?<![A-Za-z0-9/.])(?:(?:~|\.{1,2})?(?:/[A-Za-z_.][A-Za-z0-9_.-]*+){2,}/?|[A-Z]:\\[A-Za-z0-9_.\\-]*+)",
    r"\{\{[^{}]{1,100}\}\}|\$[A-Z_][A-Z0-9_]++",
    f"[$%#]?{arguments.NAMED_BRACES}",
    arguments.NAMED_PRINTF,
    r"(?<![A-Za-z0-9])[@#][A-Za-z_][A-Za-z0-9_]*+",
    r"(?<![A-Za-z0-9])--[a-z][a-z0-9-]*+(?<!\w--[a-z]+)(?:=[A-Za-z0-9_<>/-]{1,50}+)?",
    r"(?<!\S)-[a-zB-HJ-Z](?![A-Za-z0-9'’À-ɏ])(?:,(?= --))?",  # -v, but not the dash in "-I know".
    r"(?<![A-Za-z0-9_])(?=[A-Za-z0-9]*+_)(?=_*+[A-Za-z0-9])[A-Za-z0-9_]++(?:\.[a-z]{1,4}(?![a-z]))?(?:\(\))?",
]
_POSITIONAL = f"(?<![0-9]){arguments.PRINTF}|{arguments.BRACES}"
_MARKS = [
    r"</?[A-Za-z][A-Za-z0-9:_.-]{0,50}+(?:\s[^<>]{0,1000})?/?>|<!--.{0,1000}?-->",
    r"\[/[a-z ]{0,30}\]|\[(?P<name>[a-z]{1,20})(?:[= ][^\[\]]{1,200})?\](?=.{0,500}?\[/(?:(?P=name)|\]))",
    r"\*\*|!?\[(?=[^\[\]]{1,200}\]\([^()\s]{1,2000}\))|\]\([^()\s]{1,2000}\)",  # Markdown.
    r"\{\\[^{}]{1,200}\}|\\[nNt]|&(?:[a-z]{2,8}|#[0-9]{2,7}|#x[0-9A-Fa-f]{2,6});",
    r"[0-9#*]\ufe0f?\u20e3|(?![°℃℉№])[\p{So}\p{Co}\p{Extended_Pictographic}\ufdd0-\ufdef]"
    r"[\ufe0e\ufe0f\u200d\p{Emoji_Modifier}\U000e0020-\U000e007f]*+",
]
# Most lines hold none of these characters, and then skip the search for those above.
MAY_BE_VERBATIM = re.compile(
    r"[`/\\@{%$_<\[&\xa6-\xae\u2030-\u2bff\u3030\u303d\u3200-\u33ff\ue000-\uf8ff\ufdd0-\ufdef\uffe4-\ufffd"
    r"\U00010000-\U0001ffff\U000f0000-\U0010ffff]|\.[A-Za-z]|--|(?<!\S)-[A-Za-z]|\*\*|#[A-Za-z_]|mailto:|www\."
)


@cache
def pattern() -> "regex.Pattern[str]":
    """Compiled on first use, since that takes a tenth of a one-line command's time."""
    import regex

    names, marks = "|".join(_NAMES), "|".join(_MARKS)
    return regex.compile(f"(?P<named>{names})|(?P<positional>{_POSITIONAL})|(?P<mark>{marks})")


def find(text: str, between: str | None = None) -> Iterator[Found]:
    offset = 0
    for part in text.split(between) if between else [text]:
        for match in pattern().finditer(part):
            span = tags.mark(match[0]) if match["mark"] else arguments.argument(match[0], match["named"] is None)
            yield offset + match.start(), offset + match.end(), span
        offset += len(part) + 1


def without(text: str) -> str:
    return pattern().sub(" ", text) if MAY_BE_VERBATIM.search(text) else text
