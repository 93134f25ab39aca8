import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nmtx import limits
from nmtx.cli.common import DeviceOption, Encoding, Model, To, say
from nmtx.cli.display import Display
from nmtx.cli.output import open_output, refuse_to_replace
from nmtx.errors import NmtxError

if TYPE_CHECKING:
    from nmtx.decode.pipeline import Choices
    from nmtx.documents import Document

_DOCUMENT_BLOCK = 4096  # Texts between reports of progress.


def translate(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Text to translate. By default, standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Translate this text.")] = None,
    model: Model = None,
    output: Annotated[
        Path | None,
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
    from nmtx.decode.translator import Translator
    from nmtx.text.lines import STANDARD_INPUT, check_readable, format_of, plain_size, read_blocks, split_argument

    if file and text is not None:
        raise typer.BadParameter("give a FILE or --text, not both.")
    file, encoding = file or STANDARD_INPUT, encoding or "utf-8"
    if not file.exists() and not file.suffix and file != STANDARD_INPUT:
        raise NmtxError(
            f"{file} does not exist.", "check the name; to translate these words, put `--text` before them."
        )
    check_readable(file)
    refuse_to_replace(output, [file if text is None else None, glossary])
    document = _read_document(file, output, encoding, as_json or n_best > 1) if format_of(file) else None
    translator = Translator(model, engine=engine, device=device, glossary=glossary, encoding=encoding, to=to)
    if text is None and file == STANDARD_INPUT and sys.stdin.isatty():
        say(f"Type text to translate, {'-'.join(translator.languages)}, a line at a time. Ctrl-D ends.")
    with open_output(output) as destination, Display() as display:
        if document:
            document.require_languages(*translator.languages)
            texts, translations = document.texts, []
            blocks = [texts[start : start + _DOCUMENT_BLOCK] for start in range(0, len(texts), _DOCUMENT_BLOCK)]
            for lines in _with_progress(blocks, display, _size(texts)):
                translations += translator.translate(lines, beam)
            destination.write(document.translated(translations).encode())
            display.note(f"{file}: {len(texts):,} distinct texts translated.")
            return
        given = read_blocks(file, encoding) if text is None else iter([split_argument(text)])
        # A bar would be drawn through the translations if they went to the same terminal.
        for lines in given if destination.isatty() else _with_progress(given, display, plain_size(file)):
            results = translator.n_best(lines, n_best, beam)
            rows = map(_as_json if as_json else _as_text, lines, results, [n_best] * len(lines))
            destination.write("".join(row + "\n" for row in rows).encode())
            destination.flush()


def _read_document(file: Path, output: Path | None, encoding: str, wants_lines: bool) -> "Document":
    from nmtx.documents import Document
    from nmtx.text.lines import format_of

    if wants_lines:
        raise typer.BadParameter(f"--json and --n-best are for plain lines, and {file} is a document.")
    if output and format_of(output) not in (None, format_of(file)):
        raise NmtxError(f"{file} and {output} are of two formats, and nmtx does not convert.", "keep the suffix.")
    document = Document(file, encoding)
    if output and format_of(output) and output.is_file():
        document.refuse_to_replace(output)
    return document


def _as_text(source: str, choices: "Choices", n_best: int) -> str:
    return choices[0].text if n_best == 1 else "\t".join(choice.text.replace("\t", " ") for choice in choices)


def _as_json(source: str, choices: "Choices", n_best: int) -> str:
    scored = [{"translation": choice.text, "score": round(choice.score, 4)} for choice in choices]
    row = json.dumps({"source": source, **scored[0], **({"n_best": scored} if n_best > 1 else {})}, ensure_ascii=False)
    # JSON allows these bare, but many readers of lines would break at them.
    return row.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _with_progress(blocks: Iterable[list[str]], display: Display, size: int | None) -> Iterator[list[str]]:
    started, lines, read = time.monotonic(), 0, 0
    for block in blocks:
        yield block
        lines += len(block)
        read += _size(block)
        if (seconds := time.monotonic() - started) > 1:
            display.show(min(1, read / size) if size else None, f"{lines:,} lines  {lines / seconds:,.0f} a second")


def _size(lines: list[str]) -> int:
    return len("\n".join(lines).encode()) + 1
