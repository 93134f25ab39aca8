"""gettext catalogues: empty translations are filled in and marked fuzzy."""

import re
from itertools import islice
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.formats.documents.gettext_entries import Entry, read_entries
from nmtx.formats.documents.messages import Container, UnreadableError, message
from nmtx.formats.documents.messages.directives import BY_FLAG, UNFLAGGED
from nmtx.formats.documents.template import Escape, Lines, Source, Template
from nmtx.formats.text_files import NotDecodableError, read_text
from nmtx.protect.spans import Span
from nmtx.text import chinese, language_codes

# A line break, a tab, a terminal's colour code or a gap between columns; but not an escaped quote or backslash.
_LAYOUT = re.compile(
    r"""\\["'?\\]|((?:\\(?:033|x1[bB])\[[0-9;]*m|\\x[0-9A-Fa-f]+|\\[0-7]{1,3}|\\[^"'?\\]|\t| {2,})+)"""
)
_CHARSET = re.compile(r"charset=(?!utf-8)[\w-]+", re.IGNORECASE)


def extract(source: Source) -> Template:
    rows, ends = _read(source.path, source.encoding)
    edited: list[str | Template] = list(rows)
    forms = 0
    container = Container(_LAYOUT, _unescape, _escape)
    for entry in read_entries(rows, str(source.path)):
        if not entry.fields["msgid"].text:
            header = "".join(slot.text for slot in entry.translations.values())
            container = container._replace(respell=_script_for(_declared_language(header, source), source.languages[1]))
            forms = int(match[1]) if (match := re.search(r"nplurals *= *([0-9]{1,2})", header)) else forms
            for row in (row for slot in entry.translations.values() for row in slot.rows):
                edited[row] = _CHARSET.sub("charset=UTF-8", rows[row])  # As we write it.
        elif empty := {keyword: slot.rows[0] for keyword, slot in entry.translations.items() if not slot.text}:
            try:
                filled = {row: _translation(entry, keyword, forms, container) for keyword, row in empty.items()}
            except UnreadableError:
                row = min(empty.values())
                edited[row] = Template([rows[row]], left="messages whose format directives nmtx cannot keep")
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


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _escape(text: str) -> str:
    return re.sub(r'(["\\])', r"\\\1", text)


def _script_for(declared: str, target: str) -> Escape:
    """A catalogue for Taiwan or Hong Kong is in Traditional characters, whichever the model writes."""
    region = re.fullmatch("zh.*?(TW|HK|MO|Hant)", declared, re.IGNORECASE)
    if target != "zh" or not region:
        return str
    return chinese.converter("s2hk" if region[1].upper() in ("HK", "MO") else "s2tw")


def _read(path: Path, encoding: str) -> tuple[list[str], list[str]]:
    """Rows and their ends. gettext refuses a byte-order mark, and takes the encoding from the header."""
    try:
        return Lines.read(path, encoding)[1:]
    except NotDecodableError:
        header = "".join(islice(read_text(path, "latin1"), 2))
        if not (charset := _CHARSET.search(header)) or charset[0].endswith("CHARSET"):
            raise
        return Lines.read(path, charset[0].partition("=")[2])[1:]


def refuse_to_lose_work(output: Path, source: Path, encoding: str) -> None:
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


def _declared_language(header: str, source: Source) -> str:
    """As the header writes it. One that the model does not have is refused."""
    match, target = re.search(r"(?:^|\\n)Language: *([\w-]+)", header), source.languages[1]
    declared = language_codes.canonical(match[1]) if match else ""
    if language_codes.is_known(declared) and language_codes.is_known(target) and declared not in source.languages:
        raise NmtxError(
            f"{source.path} is a catalogue for {declared}, but the model translates {' to '.join(source.languages)}.",
            f"name a model that translates into {declared}, or correct the header's Language.",
        )
    return match[1] if match else ""


def _checked(path: Path, encoding: str) -> set[tuple[str, ...]]:
    """The entries that have a translation and are not fuzzy."""
    return {
        tuple(each.text for each in entry.fields.values())
        for entry in read_entries(_read(path, encoding)[0], str(path))
        if entry.fields["msgid"].text
        and "fuzzy" not in entry.flags
        and any(slot.text for slot in entry.translations.values())
    }
