import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nmtx import limits
from nmtx.cli.common import DeviceOption, Encoding, Model, To, split_argument
from nmtx.cli.output import check_output, open_output, output_path
from nmtx.errors import NmtxError
from nmtx.system.display import Display
from nmtx.system.terminal import say

if TYPE_CHECKING:
    from nmtx.translate.translator import Translation


def translate(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Text to translate. By default, standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Translate this text.")] = None,
    model: Model = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    beam: Annotated[int, typer.Option(min=1, max=limits.BEAM, metavar="N", help="1 is greedy, and fastest.")] = 4,
    n_best: Annotated[
        int,
        typer.Option(min=1, max=limits.BEAM, metavar="N", help="Give N translations a line, between tabs."),
    ] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Write one JSON object a line, with scores.")] = False,
    glossary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Terms and their fixed translations, as TSV.")
    ] = None,
    to: To = None,
    engine: Annotated[
        Literal["auto", "torch", "onnx"],
        typer.Option(help="onnx is int8 on the CPU; torch also serves GPUs."),
    ] = "auto",
    device: DeviceOption = "auto",
    encoding: Encoding = None,
) -> None:
    """Translate text, one line out for each line in.

    Subtitles (.srt, .vtt, .ass) and gettext catalogues (.po) keep their structure.
    """
    from nmtx.formats import documents
    from nmtx.formats.lines import read_blocks
    from nmtx.formats.text_files import STANDARD_INPUT, check_readable, plain_size
    from nmtx.translate.translator import Translator

    if file and text is not None:
        raise typer.BadParameter("give a FILE or --text, not both.")
    file, encoding, path = file or STANDARD_INPUT, encoding or "utf-8", output_path(output)
    if not os.path.lexists(file) and not file.suffix and file != STANDARD_INPUT:
        raise NmtxError(
            f"{file} does not exist.", "check the name; to translate these words, put `--text` before them."
        )
    check_readable(file)
    document = file if documents.format_of(file) else None
    if document and (as_json or n_best > 1):
        raise typer.BadParameter(f"--json and --n-best are for plain lines, and {file} is a document.")
    check_output(path, [file if text is None else None, glossary], document, encoding)
    translator = Translator(model, engine=engine, device=device, glossary=glossary, encoding=encoding, to=to)
    if text is None and file == STANDARD_INPUT and sys.stdin.isatty():
        say(f"Type text to translate, {'-'.join(translator.languages)}, a line at a time. Ctrl-D ends.")
    with open_output(path) as destination, Display() as display:
        if document:

            def progress(done: int, total: int) -> None:
                display.show(done / total, f"{done:,} of {total:,} texts")

            destination.write(translator.translate_document(file, beam, encoding, progress).encode())
            return
        given = read_blocks(file, encoding) if text is None else iter([split_argument(text)])
        # A bar would be drawn through the translations if they went to the same terminal.
        for lines in given if destination.isatty() else _with_progress(given, display, plain_size(file)):
            results = translator.n_best(lines, n_best, beam)
            rows = map(_as_json if as_json else _as_text, lines, results, [n_best] * len(lines))
            destination.write("".join(row + "\n" for row in rows).encode())
            destination.flush()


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
