"""`translate` on several files or a folder, into a folder of the same shape."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from nmtx.cli.common import as_error
from nmtx.cli.output import check_output, open_output
from nmtx.errors import NmtxError
from nmtx.formats import documents
from nmtx.formats.documents.source import Source
from nmtx.formats.lines import read_blocks
from nmtx.formats.text_files import check_readable, open_binary, plain_size, suffix_of
from nmtx.protect.spans import Marked, as_string
from nmtx.system.display import Display
from nmtx.system.files import real_path, replacing
from nmtx.system.terminal import say
from nmtx.text.language_codes import from_name, has_script_of
from nmtx.translate.translator import Translator

if TYPE_CHECKING:
    from nmtx.formats.documents.package import Package
    from nmtx.formats.documents.template import Template

_OPENING_BYTES = 65_536
# Small documents are translated together, which is faster. This bounds what is held in memory.
_BATCH_TEXTS, _BATCH_BYTES = 8_192, 20_000_000


class File(NamedTuple):
    path: Path
    output: Path
    is_named: bool  # By the user. One that was found in a folder may be an asset.
    size: int


def find_files(paths: Sequence[Path], output: Path) -> list[File]:
    """Hidden files are left out, and so are links that lead out of the folder."""
    if output.exists() and not output.is_dir():
        raise NmtxError(f"{output} is a file.", "for several files or a folder, name a folder to write.")
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    base = whole[0] if len(paths) == 1 and paths[0].is_dir() else Path(os.path.commonpath([p.parent for p in whole]))
    if real_path(base) == real_path(output):
        raise NmtxError(f"{output} is both the input's folder and the output.", "name another folder to write.")
    files = {}
    for path, absolute in zip(paths, whole, strict=True):
        for each in _inside(path, real_path(output)) if path.is_dir() else [path]:
            target = output / absolute.relative_to(base) / each.relative_to(path)
            files[target] = File(each, target, each == path, plain_size(each) or 0)
    return list(files.values())


def _inside(folder: Path, output: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(each for each in folders if each[0] != "." and real_path(Path(parent, each)) != output)
        for path in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            if path.is_file() and real_path(path).is_relative_to(real_path(folder)):
                yield path
            else:
                say(f"{path} is left out: it is not a file inside {folder}.")
        for path in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            say(f"{path} is left out: it is a link to a folder.")


def format_in_job(file: File, options: Source) -> str | None:
    """None for an asset. In a folder, only `.txt` and the source language's suffix show plain lines."""
    suffix = suffix_of(file.path)
    if file.is_named or suffix == ".txt" or from_name(Path(suffix)) == options.languages[0]:
        return documents.chosen_format(file.path, options.format)
    if (name := documents.format_of(file.path)) == "android":
        with open_binary(file.path) as opened:
            return name if b"<resources" in opened.read(_OPENING_BYTES).replace(b"\0", b"") else None
    return name


class _Document(NamedTuple):
    file: File
    template: "Template | Package"
    texts: list[Marked]


@dataclass
class FolderJob:
    translator: Translator
    options: Source  # For every file; its path is not used.
    beam: int
    overwrite: bool
    display: Display
    _counts: Counter[str] = field(default_factory=Counter)
    _copied: Counter[str] = field(default_factory=Counter)

    @property
    def failed(self) -> int:
        return self._counts["failed"]

    def run(self, files: Sequence[File], other_inputs: Sequence[Path]) -> None:
        self._inputs = {real_path(path) for path in (*(file.path for file in files), *other_inputs)}
        self._total, self._done = max(1, sum(file.size for file in files)), 0
        self.options = self.options._replace(linked=frozenset(self._links_to_headings(files)))
        batch, texts, size = list[_Document](), 0, 0
        for file in files:
            with self._reporting(file):
                if document := self._open(file):
                    batch.append(document)
                    texts, size = texts + len(document.texts), size + file.size
            if texts >= _BATCH_TEXTS or size >= _BATCH_BYTES:
                self._translate(batch)
                batch, texts, size = [], 0, 0
        self._translate(batch)

    def summary(self) -> str:
        copied = ", ".join(f"{count:,} {suffix}" for suffix, count in self._copied.most_common(8))
        parts = [
            f"Translated {self._counts['translated']:,} file{'s' * (self._counts['translated'] != 1)}",
            self._copied.total() and f"copied {self._copied.total():,} as they are ({copied})",
            self._counts["foreign"] and f"found no text in {self.options.languages[0]} in {self._counts['foreign']:,}",
            self._counts["skipped"] and f"skipped {self._counts['skipped']:,} that exist; `--overwrite` replaces them",
            self.failed and f"{self.failed:,} failed",
        ]
        return "; ".join(map(str, filter(None, parts))) + "."

    def _open(self, file: File) -> _Document | None:
        """None if that was all that it needed."""
        if real_path(file.output) in self._inputs:
            raise NmtxError(f"{file.output} is both an input and an output.", "name another folder to write.")
        check_readable(file.path)
        if file.output.exists() and not self.overwrite:
            self._finished(file, "skipped")
            return None
        if not (name := format_in_job(file, self.options)):
            self._copy(file)
            return None
        source = self.options._replace(path=file.path, format=name)
        check_output(file.output, [], None if name == documents.TEXT else source, is_named=False)
        if name != documents.TEXT:
            template = documents.extract(source)
            return _Document(file, template, list(template.texts()))
        scripts = set[bool]()
        with self._writing(file) as output:
            for lines in read_blocks(file.path, source.encoding):
                output.write("".join(line + "\n" for line in self.translator.translate(lines, self.beam)).encode())
                scripts |= self._in_source_script(lines)
        self._written(file, scripts)
        return None

    def _translate(self, batch: Sequence[_Document]) -> None:
        size, translations = sum(each.file.size for each in batch), None

        def progress(done: int, total: int) -> None:
            self._show(size * done // total)

        with suppress(NmtxError):  # Then each is tried alone, to find the one at fault.
            translations = self.translator.translate_texts(
                (t for each in batch for t in each.texts), self.beam, progress
            )
        for file, template, texts in batch:
            with self._reporting(file):
                rebuilt = template.rebuild(translations or self.translator.translate_texts(texts, self.beam))
                with self._writing(file) as output:
                    output.write(documents.as_bytes(rebuilt))
                self._written(file, self._in_source_script(map(as_string, texts)))
                for reason, count in Counter(template.reasons_left()).items():
                    self.display.note(f"{file.path}: left untranslated, {reason}: {count:,}.")

    def _in_source_script(self, texts: Iterable[str]) -> set[bool]:
        return {has_script_of(self.options.languages[0], text) for text in texts if text.strip()}

    def _written(self, file: File, in_source_script: set[bool]) -> None:
        if is_foreign := in_source_script == {False}:
            self.display.note(f"{file.path}: left untranslated, as it has no text in {self.options.languages[0]}.")
        self._finished(file, "foreign" if is_foreign else "translated")

    def _copy(self, file: File) -> None:
        check_output(file.output, [], is_named=False)
        file.output.parent.mkdir(parents=True, exist_ok=True)
        with file.path.open("rb") as old, replacing(file.output) as new:
            shutil.copyfileobj(old, new)
        self._copied[file.path.suffix.lower() or "with no suffix"] += 1
        self._finished(file, "copied")

    @contextmanager
    def _writing(self, file: File) -> Iterator[BinaryIO]:
        file.output.parent.mkdir(parents=True, exist_ok=True)
        with open_output(file.output) as output:
            yield output

    @contextmanager
    def _reporting(self, file: File) -> Iterator[None]:
        try:
            yield
        except (NmtxError, OSError) as raised:
            error = str(as_error(raised))
            self.display.note(f"error: {error if str(file.path) in error else f'{file.path}: {error}'}")
            self._finished(file, "failed")

    def _finished(self, file: File, outcome: str) -> None:
        self._counts[outcome] += 1
        self._done += file.size
        self._show()

    def _show(self, more: int = 0) -> None:
        self.display.show(min(1, (self._done + more) / self._total), f"{self._counts.total():,} files")

    def _links_to_headings(self, files: Sequence[File]) -> Iterator[str]:
        for file in files:
            if documents.format_of(file.path) == "markdown":
                from nmtx.formats.documents.markdown import fragments

                with suppress(NmtxError, OSError):  # Reported in its turn.
                    yield from fragments(self.options._replace(path=file.path).read())
