"""An uploaded file as a document."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats import documents
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Slot, Template
from nmtx.formats.lines import split_lines, too_large
from nmtx.formats.text_files import NotDecodableError
from nmtx.protect.spans import Marked
from nmtx.text.language_codes import has_script_of

if TYPE_CHECKING:
    from nmtx.formats.documents.package import Package

SUFFIXES = [".txt", *(suffix for _, suffixes in documents.FORMATS.values() for suffix in suffixes)]


class Upload(NamedTuple):
    document: "Template | Package"
    texts: list[Marked]  # Each once.
    warnings: list[str]


def read_upload(file: BinaryIO, suffix: str, languages: tuple[str, str]) -> Upload:
    """The name that the client gave never becomes a path."""
    with tempfile.TemporaryDirectory() as folder:
        source = Source(Path(folder, f"upload{suffix}"), languages, most_characters=limits.UPLOAD_CHARACTERS)
        with source.path.open("wb") as saved:
            file.seek(0)
            shutil.copyfileobj(file, saved)
        try:
            document = _plain_lines(source) if suffix == ".txt" else documents.extract(source)
        except NmtxError as error:
            fix = "save it as UTF-8." if isinstance(error, NotDecodableError) else error.fix
            raise type(error)(error.problem.replace(source.name, "The file"), fix) from None
    texts = list(dict.fromkeys(document.texts()))
    warnings = [f"Left untranslated, {reason}: {n:,}." for reason, n in Counter(document.reasons_left()).items()]
    if not any(isinstance(item, str) and has_script_of(languages[0], item) for text in texts for item in text):
        warnings.append(f"The file has no text in {languages[0]} to translate.")
    return Upload(document, texts, warnings)


class _Line(Slot):
    """As in the command, even one with no words passes through the pipeline, which may write its numbers anew."""

    def texts(self) -> Iterator[Marked]:
        yield self.text


def _plain_lines(source: Source) -> Template:
    text = source.read().removeprefix("\ufeff")
    if text.count("\n") > limits.UPLOAD_LINES:
        raise too_large(source.name, limits.UPLOAD_LINES, "lines")
    lines = split_lines(text)[::2]
    if max(map(len, lines)) > limits.LINE_CHARACTERS:
        raise too_large(f"A line of {source.name}", limits.LINE_CHARACTERS, "characters")
    return Template([part for line in lines[: None if lines[-1] else -1] for part in (_Line((line,)), "\n")])
