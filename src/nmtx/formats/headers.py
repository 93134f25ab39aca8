"""Finding a table's header, and what it says about each column."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from nmtx.errors import NmtxError
from nmtx.text import language_codes
from nmtx.text.languages import HAN, LETTER

SAMPLE_ROWS = 1_000
_MOST_TITLE_ROWS = 10
_LONGEST_LABEL = 40

Role = Literal["", "source", "target", "other"]
_ROLES: dict[Role, str] = {
    "source": "source src original origin term input msgid 原文 源文 源语言 源 术语 術語",
    "target": "target tgt trg translation translated output msgstr 译文 譯文 目标语言 目标 翻译 翻譯 译名",
    "other": "id no key index idx score note notes comment comments context category domain status date url author "
    "序号 序號 编号 編號 备注 備註 注释 说明 类别 分类 来源 状态 分数",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_FILLER = re.compile(
    r"\b(?:text|sentences?|segment|string|language|lang|simplified|traditional)\b|句子|文本|内容|[简簡繁][体體]"
)
_CHINESE_ROLE = re.compile("|".join(word for word in sorted(_ROLE_OF, key=len, reverse=True) if not word.isascii()))
_NAMING_LANGUAGES = ("en", "zh", "zh_Hant", "de", "fr", "es", "ru", "ja")
_IDENTIFIER = re.compile(r"(?=.*[0-9_#]|.*\w\.\w|/)[\w#./:@?&=%+~-]*[A-Za-z0-9/]", re.ASCII)


class Label(NamedTuple):
    role: Role = ""
    language: str = ""


@lru_cache(maxsize=1_000)  # Bounded, since a server passes it cells of every table that it is sent.
def label(name: str) -> Label:
    """`Source (zh-CN)`, `text_en`, `Chinese` and `英文翻译` are labels. A sentence gives an empty one."""
    if len(name) > _LONGEST_LABEL:
        return Label()
    if (outside := re.sub(r"\s*[(（][^()（）]*[)）]$", "", name)) != name and label(outside).language:
        return label(outside)  # English (United States)
    name = re.sub(r"\b([a-z]{2,3})(?:[-_](?:[A-Z]{2}|Han[st]))+\b", r"\1", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_/]|\.$|[()（）\[\]:：]", " ", name).lower()
    words = _FILLER.sub(" ", _CHINESE_ROLE.sub(r" \g<0> ", name)).split()
    roles = {_ROLE_OF[word] for word in words if word in _ROLE_OF}
    languages = {_language(word) for word in words if word not in _ROLE_OF}
    if "" in languages or len(languages) > 1:
        return Label()
    return Label(min(roles, default=""), min(languages, default=""))


def find(rows: Sequence[Sequence[str]], named: Sequence[str] = ()) -> int | None:
    """The header's number among the rows, if there is one. Only titles stand before it. `named` are columns."""
    names = {each.strip().lower() for each in named if not each.strip().isdecimal()}
    widest = 0  # Of the rows before, that could be pairs.
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = [cell.strip() for cell in row if cell.strip()]
        if names and names <= {cell.lower() for cell in filled}:
            return number
        if len(filled) > max(1, widest) and _is_header(row, rows[number + 1 :]):
            return number
        widest = max(widest, len(filled) if sum(map(has_words, filled)) > 1 else 0)
    return None


def is_identifier(text: str) -> bool:
    """Such as `in_stock`, `img/a.png` or `#ffaabb`."""
    return _IDENTIFIER.fullmatch(text) is not None


def has_words(cell: str) -> bool:
    """Not a number, an id, a key or an address."""
    return bool(LETTER.search(cell)) and not is_identifier(cell.strip())


def column_named(name: str, header: Sequence[str], width: int, file: str) -> int:
    """By its number from 1, its name, or its language."""
    name, names = name.strip(), [each.strip().lower() for each in header]
    if name.isdecimal() and 1 <= int(name[:9]) <= width:
        return int(name) - 1
    if name.lower() in names:
        return names.index(name.lower())
    language = label(name).language
    if len(found := [n for n, each in enumerate(header) if language and label(each).language == language]) == 1:
        return found[0]
    raise NmtxError(f"{file} has no column {name!r}.", choose_from(header))


def choose_from(header: Sequence[str]) -> str:
    listed = ", ".join(f"{number} {name.strip()[:30]!r}" for number, name in enumerate(header[:30], start=1))
    return f"give `--columns` names or numbers from these: {listed}."


def _is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Its labels differ, where `中文` and `Chinese` are a pair; or it does not fit the columns below it."""
    if any(len(cell) > _LONGEST_LABEL or re.search("[?!。？！]$", cell) for cell in row):
        return False
    labels = {label(cell.strip()) for cell in row} - {Label()}
    columns = [[each[n] for each in below if len(each) > n and each[n].strip()] for n in range(len(row))]
    cells = [(cell, column) for cell, column in zip(row, columns, strict=True) if cell.strip() and column]
    is_over_numbers = any(
        has_words(cell) and not any(map(LETTER.search, column)) and len(column) > len(below) / 2
        for cell, column in cells
    )
    is_over_chinese = any(
        cell.isascii() and all(re.search(f"[{HAN}]", each) for each in column[:5]) for cell, column in cells
    )
    return (
        len(labels - {Label("other")}) > 1
        or (is_over_numbers and all(has_words(cell) for cell, _ in cells))
        or (bool(labels) and is_over_chinese)
    )


def _language(word: str) -> str:
    if word.isascii() and (found := language_codes.from_code(word)):
        return found
    word = word if word == "中文" else re.sub("文$", "语", word)
    return next(filter(None, (_names_in(each).get(word) for each in _NAMING_LANGUAGES)), "")


@cache
def _names_in(locale: str) -> dict[str, str]:
    from babel import Locale

    names = {name.lower(): code for code, name in Locale.parse(locale).languages.items() if len(code) == 2}
    return names | {"汉语": "zh", "漢語": "zh", "mandarin": "zh"}
