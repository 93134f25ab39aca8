"""gettext catalogues: empty translations are filled in and marked fuzzy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.formats.documents.messages import message
from nmtx.formats.documents.template import Lines, Source, Template
from nmtx.text import language_codes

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


def extract(source: Source) -> Template:
    _, rows, ends = Lines.read(source.path, source.encoding)  # gettext refuses a byte-order mark.
    edited: list[str | Template] = list(rows)
    one_form = False
    for entry in _entries(rows, str(source.path)):
        singular, slots = entry.fields["msgid"].text, entry.translations
        if not singular:
            header = "".join(slot.text for slot in slots.values())
            _check_language(header, source)
            one_form |= bool(re.search(r"nplurals *= *1\b", header))
            for row in (row for slot in slots.values() for row in slot.rows):
                edited[row] = _CHARSET.sub("charset=UTF-8", rows[row])  # As we write it.
            continue
        flags = next((row for row in entry.comments if rows[row].lstrip().startswith("#,")), None)
        plural = entry.fields.get("msgid_plural", entry.fields["msgid"]).text
        is_format = any(flag.endswith("-format") and not flag.startswith("no-") for flag in entry.flags)
        empty = {keyword: slot for keyword, slot in slots.items() if not slot.text}
        for keyword, slot in empty.items():
            # A language with one form uses it for any number, so it needs the plural's placeholders.
            is_singular = keyword == "msgstr[0]" and len(slots) > 1 and not one_form
            edited[slot.rows[0]] = Template(
                [f'{keyword} "', message(singular if is_singular else plural, is_format), '"']
            )
        if empty and flags is None:
            # Flags come after other comments, but before the previous message.
            previous = [row for row in entry.comments if rows[row].lstrip().startswith("#|")]
            first = min([*previous, *(each.rows[0] for each in entry.fields.values())])
            edited[first] = Template(["#, fuzzy", ends[first], edited[first]])
        elif empty and flags is not None and "fuzzy" not in entry.flags:
            edited[flags] = rows[flags].replace("#,", "#, fuzzy,", 1).rstrip(", ")
    return Template([part for pair in zip(edited, ends, strict=True) for part in pair])


def check_replaceable(output: Path, source: Path, encoding: str) -> None:
    """A catalogue that was written earlier may have been corrected since."""
    try:
        checked = _checked(output, "utf-8")
    except NmtxError as error:
        raise NmtxError(f"{output} exists and may hold translations: {error.problem}", "name a new file.") from None
    if lost := checked and len(checked - _checked(source, encoding)):
        raise NmtxError(
            f"{output} has translations that are not marked fuzzy, and {source} lacks {lost:,} of them.",
            f"name a new file with `-o`. To keep them, update {output} with `msgmerge -U`, and translate that.",
        )


def _check_language(header: str, source: Source) -> None:
    match, target = re.search(r"(?:^|\\n)Language: *(\w+)", header), source.languages[1]
    declared = language_codes.canonical(match[1]) if match else ""
    if language_codes.is_known(declared) and language_codes.is_known(target) and declared not in source.languages:
        raise NmtxError(
            f"{source.path} is a catalogue for {declared}, but the model translates {' to '.join(source.languages)}.",
            f"name a model that translates into {declared}, or correct the header's Language.",
        )


def _checked(path: Path, encoding: str) -> set[tuple[str, ...]]:
    """The entries that have a translation and are not fuzzy."""
    return {
        tuple(each.text for each in entry.fields.values())
        for entry in _entries(Lines.read(path, encoding).rows, str(path))
        if entry.fields["msgid"].text
        and "fuzzy" not in entry.flags
        and any(slot.text for slot in entry.translations.values())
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
