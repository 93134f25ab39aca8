"""gettext catalogues: empty translations are filled in and marked fuzzy."""

import re

from nmtx.errors import NmtxError
from nmtx.formats.documents.escaping import Escaping
from nmtx.formats.documents.messages import UNREADABLE, Container, UnreadableError, message
from nmtx.formats.documents.messages.directives import BY_FLAG, UNFLAGGED
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Template
from nmtx.formats.gettext_entries import Entry, declared_language, read_entries
from nmtx.protect.spans import Span
from nmtx.text.language_codes import canonical, is_known

# A line break, a tab, a terminal's colour code or a gap between columns; but not an escaped quote or backslash.
_LAYOUT = re.compile(
    r"""\\["'?\\]|((?:\\(?:033|x1[bB])\[[0-9;]*m|\\x[0-9A-Fa-f]+|\\[0-7]{1,3}|\\[^"'?\\]|\t| {2,})+)"""
)
_ESCAPING = Escaping(re.compile(r"\\."), lambda escape: escape[1], "\\".__add__, unsafe=re.compile(r'["\\]'))
_CHARSET = re.compile(r"charset=(?!utf-8)[\w-]+", re.IGNORECASE)


def extract(source: Source) -> Template:
    _, rows, ends = source.lines(declares_encoding=True)  # gettext refuses a byte-order mark.
    edited: list[str | Template] = list(rows)
    forms = 0
    container = Container(_LAYOUT, _ESCAPING, has_menu_keys=True)
    for entry in read_entries(rows, source.name):
        if not entry.fields["msgid"].text:
            header = "".join(slot.text for slot in entry.translations.values())
            _check_language(declared := declared_language(header), source)
            container = container._replace(respell=source.script_for(declared))
            forms = int(match[1]) if (match := re.search(r"nplurals *= *([0-9]{1,2})", header)) else forms
            for row in (row for slot in entry.translations.values() for row in slot.rows):
                edited[row] = _CHARSET.sub("charset=UTF-8", rows[row])  # As we write it.
        elif empty := {keyword: slot.rows[0] for keyword, slot in entry.translations.items() if not slot.text}:
            try:
                filled = {row: _translation(entry, keyword, forms, container) for keyword, row in empty.items()}
            except UnreadableError:
                row = min(empty.values())
                edited[row] = Template([rows[row]], left=UNREADABLE)
                continue
            for row, template in filled.items():
                edited[row] = template
            _mark_fuzzy(entry, rows, ends, edited)
    return Template([part for pair in zip(edited, ends, strict=True) for part in pair])


def _translation(entry: Entry, keyword: str, forms: int, container: Container) -> Template:
    flags = [
        match[1] for flag in sorted(entry.flags) if (match := re.fullmatch("(?!no-)(?:possible-)?(.+)-format", flag))
    ]
    if not set(flags) <= BY_FLAG.keys():
        raise UnreadableError
    syntax = BY_FLAG[flags[0]] if flags else UNFLAGGED
    singular, plural = entry.fields["msgid"].text, entry.fields.get("msgid_plural", entry.fields["msgid"]).text
    # With one form, or three as in Russian, msgstr[0] also covers 21, and needs the plural's directives.
    count = forms or len(entry.translations)
    has_same_directives = sum(isinstance(item, Span) for item in syntax.parse(singular)) == sum(
        isinstance(item, Span) for item in syntax.parse(plural)
    )
    is_singular = keyword == "msgstr[0]" and (count == 2 or (count > 2 and has_same_directives))
    return Template([f'{keyword} "', message(singular if is_singular else plural, syntax, container), '"'])


def _mark_fuzzy(entry: Entry, rows: list[str], ends: list[str], edited: list[str | Template]) -> None:
    flags = next((row for row in entry.comments if rows[row].lstrip().startswith("#,")), None)
    if flags is None:
        # Flags come after other comments, but before the previous message.
        previous = [row for row in entry.comments if rows[row].lstrip().startswith("#|")]
        first = min([*previous, *(each.rows[0] for each in entry.fields.values())])
        edited[first] = Template(["#, fuzzy", ends[first], edited[first]])
    elif "fuzzy" not in entry.flags:
        edited[flags] = rows[flags].replace("#,", "#, fuzzy,", 1).rstrip(", ")


def _check_language(declared: str, source: Source) -> None:
    if is_known(code := canonical(declared)) and is_known(source.languages[1]) and code not in source.languages:
        raise NmtxError(
            f"{source.name} is a catalogue for {code}, but the model translates {' to '.join(source.languages)}.",
            f"name a model that translates into {code}, or correct the header's Language.",
        )


def checked_work(source: Source) -> set[tuple[str, ...]]:
    """The entries that have a translation and are not fuzzy."""
    return {
        tuple(each.text for each in entry.fields.values())
        for entry in read_entries(source.lines(declares_encoding=True).rows, source.name)
        if entry.fields["msgid"].text
        and "fuzzy" not in entry.flags
        and any(slot.text for slot in entry.translations.values())
    }
