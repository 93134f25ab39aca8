"""The key that chooses a menu's item: E&xit, _Open, 文件(&F). It is taken out, and put back on the translation."""

import re
from typing import NamedTuple

from nmtx.protect.spans import Marked, Span, as_string
from nmtx.text.words import SPACED_LETTER

_LONGEST_LABEL = 60  # Characters.
_IN_BRACKETS = re.compile(r" ?[(（](?P<sign>[_&])(?P<letter>[A-Za-z0-9])[)）](?P<ending>(?:\.\.\.|[…:：])$)?")
_IN_A_WORD = re.compile(
    r"(?<![^\s(\"'])(?P<head>[^\W_]*)(?P<sign>[_&])(?P<letter>[^\W_])(?P<tail>[^\W_]*+)(?![_&=;(]|\.\w)"
)


class Key(NamedTuple):
    sign: str
    letter: str
    in_brackets: str = ""  # As it stood, if it did.


def take(text: Marked) -> tuple[Marked, Key | None]:
    for place, item in enumerate(text):
        if isinstance(item, Span):
            continue
        if match := _IN_BRACKETS.search(item):
            rest, key = item[: match.start()] + item[match.end() :], Key(match["sign"], match["letter"], match[0])
        elif (match := _IN_A_WORD.search(item)) and _is_key(match, as_string(text)):
            rest, key = item[: match.start("sign")] + item[match.end("sign") :], Key(match["sign"], match["letter"])
        else:
            continue
        return tuple(filter(None, (*text[:place], rest, *text[place + 1 :]))), key
    return text, None


def put(text: Marked, key: Key) -> Marked:
    """On the same letter if a word has it, at a word's start if possible. Otherwise in brackets."""
    letter = re.escape(key.letter)
    for pattern in (rf"(?<!\w){letter}", letter) if not key.in_brackets and SPACED_LETTER.match(key.letter) else ():
        for place, item in enumerate(text):
            if isinstance(item, str) and (match := re.search(pattern, item, re.IGNORECASE)):
                return (*text[:place], item[: match.start()] + key.sign + item[match.start() :], *text[place + 1 :])
    if key.in_brackets:
        return (*text, key.in_brackets.replace("：", ":") if as_string(text).isascii() else key.in_brackets)
    last = text[-1] if text and isinstance(text[-1], str) else ""
    body = last.rstrip(".…:： ")
    return (*text[: -1 if last else None], f"{body}({key.sign}{key.letter.upper()}){last[len(body) :]}")


def _is_key(match: re.Match[str], whole: str) -> bool:
    """Not in R&D, user_id or "Missing _id"."""
    head, sign, word = match["head"], match["sign"], match["head"] + match["letter"] + match["tail"]
    if len(whole) > _LONGEST_LABEL or whole.count(sign) > 1 or not SPACED_LETTER.match(match["letter"]):
        return False
    if head and not (match["letter"].islower() and head[1:] == head[1:].lower()):
        return False
    return sign == "&" or word[0].isupper()
