"""Documents: the text is translated, and every other character is kept.

A format is one module here and one row in `FORMATS`. Its `extract(source)` returns a `Template`, which lists the texts
and rebuilds the file from their translations. Files are edited in place: a parser's own writer would lose details.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from nmtx.errors import NmtxError, UsageError
from nmtx.formats.text_files import suffix_of

if TYPE_CHECKING:
    from nmtx.formats.documents.package import Package
    from nmtx.formats.documents.source import Source
    from nmtx.formats.documents.template import Template

TEXT = "text"  # Plain lines.
# By the name that `--format` takes: its module and its suffixes.
FORMATS = {
    "markdown": ("markdown", (".md", ".markdown")),
    "html": ("html_text", (".html", ".htm", ".xhtml")),
    "epub": ("epub", (".epub",)),
    "docx": ("docx", (".docx",)),
    "xliff": ("xliff", (".xlf", ".xliff", ".sdlxliff", ".mqxliff")),
    "json": ("json_values", (".json", ".arb")),
    "android": ("android", (".xml",)),
    "csv": ("table", (".csv",)),
    "tsv": ("table", (".tsv",)),
    "srt": ("subrip", (".srt",)),
    "vtt": ("webvtt", (".vtt",)),
    "ass": ("substation", (".ass", ".ssa")),
    "po": ("gettext", (".po", ".pot")),
}
SUBTITLES, TABLES, PACKAGES = ("srt", "vtt", "ass"), ("csv", "tsv"), ("epub", "docx")


def format_of(path: Path) -> str | None:
    """None for plain lines."""
    return next((name for name, (_, suffixes) in FORMATS.items() if suffix_of(path) in suffixes), None)


def chosen_format(path: Path, named: str | None) -> str:
    """The one that the user named, or else that of the suffix. A format that nmtx does not read is refused."""
    if named is None:
        from nmtx.formats.unsupported import refuse_unsupported

        refuse_unsupported(path)
        return format_of(path) or TEXT
    if named.lower() in (TEXT, *FORMATS):
        return named.lower()
    if not (name := format_of(Path(f"a.{named}"))):
        raise UsageError(f"{named!r} is not a format of documents.", f"choose from {TEXT}, {', '.join(FORMATS)}.")
    return name


def extract(source: "Source") -> "Template | Package":
    if (name := chosen_format(source.path, source.format)) == TEXT:
        raise NmtxError(f"{source.name} is not named as a document.", f"name its format: {', '.join(FORMATS)}.")
    return import_module(f"{__name__}.{FORMATS[name][0]}").extract(source._replace(format=name))


def as_bytes(rebuilt: str | bytes) -> bytes:
    return rebuilt.encode() if isinstance(rebuilt, str) else rebuilt


def refuse_to_lose_work(output: Path, source: "Source") -> None:
    """A file that was written earlier may have been corrected since. A format that can tell has `checked_work`."""
    module = import_module(f"{__name__}.{FORMATS[chosen_format(source.path, source.format)][0]}")
    if not (checked_work := getattr(module, "checked_work", None)) or not output.stat().st_size:
        return
    try:
        checked = checked_work(source._replace(path=output, encoding="utf-8"))
    except NmtxError as error:
        raise NmtxError(f"{output} exists and may hold translations: {error.problem}", "name a new file.") from None
    if lost := checked and len(checked - checked_work(source) if source.path.is_file() else checked):
        raise NmtxError(
            f"{output} has translations that are not marked fuzzy or for review, "
            f"and {source.name} lacks {lost:,} of them.",
            f"name a new file with `-o`. To keep them, update {output}, as `msgmerge -U` does, and translate that.",
        )
