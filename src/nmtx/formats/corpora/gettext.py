"""The translations of a gettext catalogue that are not marked fuzzy."""

import re
from collections.abc import Iterator

from nmtx.formats.corpora.request import Request, Table
from nmtx.formats.gettext_entries import declared_language, read_entries
from nmtx.formats.lines import read_lines
from nmtx.formats.text_files import declared_encoding
from nmtx.text.language_codes import canonical

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


def tables(request: Request) -> Iterator[Table]:
    unfinished: list[int] = []
    yield Table.of_records(_records(request, unfinished), unfinished)


def _records(request: Request, unfinished: list[int]) -> Iterator[tuple[int, dict[str, str]]]:
    name, lines = "msgstr", read_lines(request.path, declared_encoding(request.path) or request.encoding)
    for entry in read_entries(lines, request.name):
        sources = [entry.fields[key].text for key in ("msgid", "msgid_plural") if key in entry.fields]
        targets, line = [each.text for each in entry.translations.values()], entry.fields["msgid"].rows[0] + 1
        if not sources[0]:
            name = f"msgstr {canonical(declared_language(targets[0]))}".strip()
        elif "fuzzy" in entry.flags or not any(targets):
            unfinished.append(line)
        elif len(targets) <= 3:  # With more forms, as in Arabic, the first two need not be one and many.
            # Where a language has one form, that translates the plural, which has the directives.
            for source, target in zip(sources[-len(targets) :], targets, strict=False):
                yield line, {"msgid": _unescaped(source), name: _unescaped(target)}


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)
