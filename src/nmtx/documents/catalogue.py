"""gettext catalogues: empty translations are filled in and marked fuzzy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from nmtx.documents.messages import translate_message
from nmtx.documents.shield import Edited, Translate
from nmtx.errors import NmtxError
from nmtx.text.languages import canonical

_STRINGS = re.compile(r'\s*(msgctxt|msgid|msgid_plural|msgstr(?:\[[0-9]+\])?)?\s*((?:"(?:[^"\\]|\\.)*+"\s*)++)(?:#.*)?')
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_CHARSET = re.compile(r"charset=(?!utf-8)[\w-]+", re.IGNORECASE)


@dataclass
class _Field:
    rows: list[int] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Still escaped."""
        return "".join(self.strings)


@dataclass
class _Entry:
    comments: list[int] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    fields: dict[str, _Field] = field(default_factory=dict)

    @property
    def translations(self) -> dict[str, _Field]:
        return {keyword: each for keyword, each in self.fields.items() if keyword.startswith("msgstr")}


def gettext(lines: list[str], translate: Translate, name: str) -> Edited:
    edited: Edited = list(lines)
    one_form = False
    for entry in _entries(lines, name):
        message, slots = entry.fields["msgid"].text, entry.translations
        if not message:
            one_form |= any(re.search(r"nplurals *= *1\b", slot.text) for slot in slots.values())
            for row in (row for slot in slots.values() for row in slot.rows):
                edited[row] = _CHARSET.sub("charset=UTF-8", lines[row])  # As we write it.
            continue
        flags = next((row for row in entry.comments if lines[row].lstrip().startswith("#,")), None)
        plural = entry.fields.get("msgid_plural", entry.fields["msgid"]).text
        is_format = any(flag.endswith("-format") and not flag.startswith("no-") for flag in entry.flags)
        empty = {keyword: slot for keyword, slot in slots.items() if not slot.text}
        for keyword, slot in empty.items():
            # A language with one form uses it for any number, so it needs the plural's placeholders.
            singular = keyword == "msgstr[0]" and len(slots) > 1 and not one_form
            edited[slot.rows[0]] = (
                f'{keyword} "{translate_message(message if singular else plural, is_format, translate)}"'
            )
        if empty and flags is None:
            # Flags come after other comments, but before the previous message.
            previous = [row for row in entry.comments if lines[row].lstrip().startswith("#|")]
            first = min([*previous, *(each.rows[0] for each in entry.fields.values())])
            edited[first] = f"#, fuzzy\n{edited[first]}"
        elif empty and flags is not None and "fuzzy" not in entry.flags:
            edited[flags] = lines[flags].replace("#,", "#, fuzzy,", 1).rstrip(", ")
    return edited


def language(lines: list[str], name: str) -> str:
    """What the header says that the translations are in."""
    for entry in islice(_entries(lines, name), 1):
        header = "" if entry.fields["msgid"].text else "".join(slot.text for slot in entry.translations.values())
        if declared := re.search(r"(?:^|\\n)Language: *(\w+)", header):
            return canonical(declared[1])
    return ""


def checked(lines: list[str], name: str) -> set[tuple[str, ...]]:
    """The entries that have a translation and are not fuzzy."""
    return {
        tuple(each.text for each in entry.fields.values())
        for entry in _entries(lines, name)
        if entry.fields["msgid"].text
        and "fuzzy" not in entry.flags
        and any(s.text for s in entry.translations.values())
    }


def _entries(lines: list[str], name: str) -> Iterator[_Entry]:
    entry, current = _Entry(), None
    for row, line in enumerate(lines):
        if not line.strip():
            continue
        is_comment, match = line.lstrip().startswith("#"), _STRINGS.fullmatch(line)
        keyword = match[1] if match else None
        if entry.translations and (is_comment or keyword in ("msgctxt", "msgid")):
            yield entry
            entry, current = _Entry(), None
        if is_comment:
            # What came before an obsolete message belongs to that.
            entry.comments.append(row)
            entry.flags.update(re.findall(r"[\w-]+", line) if line.lstrip().startswith("#,") else [])
            entry = _Entry() if line.lstrip().startswith("#~") and not current else entry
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


def _damaged(name: str, row: int, problem: str) -> NmtxError:
    return NmtxError(f"{name}, line {row + 1}: {problem}.", 'correct it; a quote inside a message is written \\".')
