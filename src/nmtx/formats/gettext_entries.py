"""The entries of a gettext catalogue, with the rows that each part stands on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nmtx.errors import NmtxError

_STRINGS = re.compile(r'\s*(msgctxt|msgid|msgid_plural|msgstr(?:\[[0-9]+\])?)?\s*((?:"(?:[^"\\]|\\.)*+"\s*)++)(?:#.*)?')
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')


@dataclass
class _Field:
    rows: list[int] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Still escaped."""
        return "".join(self.strings)


@dataclass
class Entry:
    comments: list[int] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    fields: dict[str, _Field] = field(default_factory=dict)

    @property
    def translations(self) -> dict[str, _Field]:
        return {keyword: each for keyword, each in self.fields.items() if keyword.startswith("msgstr")}


def read_entries(lines: Iterable[str], name: str) -> Iterator[Entry]:
    entry, current = Entry(), None
    for row, line in enumerate(lines):
        if not line.strip():
            continue
        is_comment, match = line.lstrip().startswith("#"), _STRINGS.fullmatch(line)
        keyword = match[1] if match else None
        if entry.translations and (is_comment or keyword in ("msgctxt", "msgid")):
            yield entry
            entry, current = Entry(), None
        if is_comment:
            # What came before an obsolete message belongs to that.
            entry.comments.append(row)
            entry.flags.update(re.findall(r"[\w+-]+", line) if line.lstrip().startswith("#,") else [])
            entry = Entry() if line.lstrip().startswith("#~") and not current else entry
            continue
        if not match or not (keyword or current):
            raise _damaged(name, row, "expected a comment, or a keyword such as msgid and text in double quotes")
        if keyword in entry.fields or (keyword not in (None, "msgctxt", "msgid") and "msgid" not in entry.fields):
            raise _damaged(name, row, f"{keyword} is out of place; each message has one msgid and then its msgstr")
        current = entry.fields.setdefault(keyword, _Field()) if keyword else current
        assert current
        current.rows.append(row)
        current.strings += _STRING.findall(match[2])
    if entry.translations:
        yield entry
    elif current:
        raise _damaged(name, current.rows[-1], "the last message has no msgstr")


def declared_language(header: str) -> str:
    return match[1] if (match := re.search(r"(?:^|\\n)Language: *([\w-]+)", header)) else ""


def _damaged(name: str, row: int, problem: str) -> NmtxError:
    return NmtxError(f"{name}, line {row + 1}: {problem}.", 'correct it; a quote inside a message is written \\".')
