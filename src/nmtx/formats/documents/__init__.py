"""Documents: the text is translated, and every other character is kept.

A format is one module here and one row in `FORMATS`. Its `extract(source)` returns a `Template`, which lists the texts
and rebuilds the file from their translations. Files are edited in place: a parser's own writer would lose details.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from nmtx.errors import NmtxError
from nmtx.formats.text_files import suffix_of

if TYPE_CHECKING:
    from nmtx.formats.documents.template import Template

FORMATS = {
    "subrip": (".srt",),
    "webvtt": (".vtt",),
    "substation": (".ass", ".ssa"),
    "gettext": (".po", ".pot"),
}


def format_of(path: Path) -> str | None:
    """None for plain lines."""
    return next((name for name, suffixes in FORMATS.items() if suffix_of(path) in suffixes), None)


def extract(path: Path, languages: tuple[str, str], encoding: str = "utf-8") -> "Template":
    from nmtx.formats.documents.template import Source

    if not (name := format_of(path)):
        suffixes = ", ".join(suffix for each in FORMATS.values() for suffix in each)
        raise NmtxError(f"{path} is not named as a document.", f"name a file that ends in {suffixes}.")
    return import_module(f"{__name__}.{name}").extract(Source(path, encoding, languages))


def refuse_to_lose_work(output: Path, source: Path, encoding: str = "utf-8") -> None:
    """A format whose files hold people's own work defines a function of this name, which refuses to lose it."""
    if check := getattr(import_module(f"{__name__}.{format_of(output)}"), "refuse_to_lose_work", None):
        check(output, source, encoding)
