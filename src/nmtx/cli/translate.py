import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nmtx import limits
from nmtx.cli.common import (
    DeviceOption,
    Encoding,
    Glossary,
    GlossaryEncoding,
    Memory,
    Model,
    To,
    split_argument,
    split_columns,
)
from nmtx.cli.output import check_output, names_a_folder, open_output, output_path
from nmtx.errors import NmtxError
from nmtx.formats import documents
from nmtx.system.display import Display
from nmtx.system.terminal import say

if TYPE_CHECKING:
    from nmtx.formats.documents.source import Source
    from nmtx.translate.translator import Translation, Translator


def translate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE | FOLDER]...", help="What to translate. By default, standard input."),
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Translate this text.")] = None,
    model: Model = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="PATH", help="Write this file or folder, not to standard output."),
    ] = None,
    beam: Annotated[int, typer.Option(min=1, max=limits.BEAM, metavar="N", help="1 is greedy, and fastest.")] = 4,
    n_best: Annotated[
        int,
        typer.Option(min=1, max=limits.BEAM, metavar="N", help="Give N translations a line, between tabs."),
    ] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Write one JSON object a line, with scores.")] = False,
    glossary: Glossary = None,
    memory: Memory = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"{', '.join([*documents.FORMATS, documents.TEXT])}. By default, the suffix."
        ),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The columns of a CSV or TSV file to translate, by name or number."),
    ] = None,
    bilingual: Annotated[bool, typer.Option("--bilingual", help="Keep each subtitle above its translation.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that the output folder has.")] = False,
    to: To = None,
    engine: Annotated[
        Literal["auto", "torch", "onnx"],
        typer.Option(help="onnx is int8 on the CPU; torch also serves GPUs."),
    ] = "auto",
    device: DeviceOption = "auto",
    encoding: Encoding = None,
    glossary_encoding: GlossaryEncoding = None,
) -> None:
    """Translate text, one line out for each line in.

    Documents keep their structure: Markdown, HTML, EPUB, DOCX, XLIFF, JSON, Android strings, CSV, TSV, subtitles and
    gettext catalogues. Several files or a folder go to a folder of the same shape.
    """
    from nmtx.formats.documents.source import Source
    from nmtx.formats.lines import read_blocks
    from nmtx.formats.text_files import STANDARD_INPUT, check_readable, plain_size
    from nmtx.translate.translator import Translator

    if files and text is not None:
        raise typer.BadParameter("give a FILE or --text, not both.")
    file, *others = files or [STANDARD_INPUT]
    if not os.path.lexists(file) and not file.suffix and file != STANDARD_INPUT:
        fix = "check the name; to translate these words, put `--text` before them."
        raise NmtxError(f"{file} does not exist.", fix)
    source = Source(file, ("", ""), encoding or "utf-8", format, split_columns(columns), bilingual)
    load = partial(
        Translator,
        model,
        engine=engine,
        device=device,
        glossary=glossary,
        memory=memory,
        encoding=glossary_encoding or source.encoding,
        to=to,
    )
    if others or file.is_dir() or (file != STANDARD_INPUT and output and names_a_folder(output)):
        if not output or output == "-" or as_json or n_best > 1:
            raise typer.BadParameter("several files or a folder need `-o FOLDER`, and take no --json or --n-best.")
        from nmtx.cli.folders import FolderJob, find_files

        documents.chosen_format(Path(), format)
        found = find_files([file, *others], Path(output).expanduser())
        _check_options(source, {*(documents.format_of(each.path) for each in found), format})
        translator = load()
        with Display() as display:
            job = FolderJob(
                translator,
                source._replace(languages=translator.languages, target_tag=translator.target_tag),
                beam,
                overwrite,
                display,
            )
            job.run(found, list(filter(None, [glossary, memory])))
        say(job.summary())
        _report_memory(translator, memory)
        raise typer.Exit(min(job.failed, 1))
    path = output_path(output)
    check_readable(file)
    source = source._replace(format=documents.chosen_format(file, format))
    is_document = source.format != documents.TEXT
    _check_options(source, {source.format})
    if is_document and (as_json or n_best > 1 or text is not None):
        problem = f"--json, --n-best and --text are for plain lines, and {source.name} is a document"
        raise typer.BadParameter(f"{problem}; `--format text` takes it as lines.")
    if source.format in documents.PACKAGES and not path and sys.stdout.isatty():
        raise typer.BadParameter(f"name the file to write, as in `-o translated.{source.format}`.")
    check_output(path, [file if text is None else None, glossary, memory], source if is_document else None)
    translator = load()
    if text is None and file == STANDARD_INPUT and sys.stdin.isatty() and not is_document:
        say(f"Type text to translate, {'-'.join(translator.languages)}, a line at a time. Ctrl-D ends.")
    with open_output(path) as destination, Display() as display:
        if is_document:
            destination.write(_translated_document(translator, source, beam, display))
        else:
            given = read_blocks(file, source.encoding) if text is None else iter([split_argument(text)])
            # A bar would be drawn through the translations if they went to the same terminal.
            for lines in given if destination.isatty() else _with_progress(given, display, plain_size(file)):
                results = translator.n_best(lines, n_best, beam)
                rows = map(_as_json if as_json else _as_text, lines, results, [n_best] * len(lines))
                destination.write("".join(row + "\n" for row in rows).encode())
                destination.flush()
    _report_memory(translator, memory)


def _check_options(source: "Source", formats: set[str | None]) -> None:
    if source.bilingual and formats.isdisjoint(documents.SUBTITLES):
        raise typer.BadParameter("--bilingual is for subtitles.")
    if source.columns and formats.isdisjoint(documents.TABLES):
        raise typer.BadParameter("--columns is for CSV and TSV; if this is one, add `--format csv` or `--format tsv`.")


def _report_memory(translator: "Translator", memory: Path | None) -> None:
    if memory:
        say(f"Lines or texts with a translation from {memory}: {translator.memory_matches:,}.")


def _translated_document(translator: "Translator", source: "Source", beam: int, display: Display) -> bytes:
    def progress(done: int, total: int) -> None:
        display.show(done / total, f"{done:,} of {total:,} texts")

    path, _, encoding, format, columns, bilingual, *_ = source
    return documents.as_bytes(
        translator.translate_document(
            path, beam, encoding, progress, format=format, columns=columns, bilingual=bilingual
        )
    )


def _as_text(source: str, choices: "list[Translation]", n_best: int) -> str:
    return choices[0].text if n_best == 1 else "\t".join(choice.text.replace("\t", " ") for choice in choices)


def _as_json(source: str, choices: "list[Translation]", n_best: int) -> str:
    scored = [{"translation": choice.text, "score": round(choice.score, 4)} for choice in choices]
    row = json.dumps({"source": source, **scored[0], **({"n_best": scored} if n_best > 1 else {})}, ensure_ascii=False)
    # JSON allows these bare, but many readers of lines would break at them.
    return row.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _with_progress(blocks: Iterable[list[str]], display: Display, size: int | None) -> Iterator[list[str]]:
    started, lines, read = time.monotonic(), 0, 0
    for block in blocks:
        yield block
        lines += len(block)
        read += len("\n".join(block).encode()) + 1
        if (seconds := time.monotonic() - started) > 1:
            display.show(min(1, read / size) if size else None, f"{lines:,} lines  {lines / seconds:,.0f} a second")
