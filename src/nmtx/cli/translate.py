import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

import typer

from nmtx import limits
from nmtx.cli.common import DeviceOption, Encoding, say
from nmtx.cli.display import Display
from nmtx.errors import NmtxError
from nmtx.files import replacing

if TYPE_CHECKING:
    from nmtx.decode.pipeline import Choices


def translate(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Text to translate. By default, standard input.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Translate this text.")] = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", metavar="MODEL", help="By default $NMTX_MODEL, else ./nmtx-model."),
    ] = None,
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
    engine: Annotated[
        Literal["auto", "torch", "onnx"],
        typer.Option(help="onnx is int8 on the CPU; torch also serves GPUs."),
    ] = "auto",
    device: DeviceOption = "auto",
    encoding: Encoding = None,
) -> None:
    """Translate text, one line out for each line in."""
    from nmtx.decode.translator import Translator
    from nmtx.text.lines import STANDARD_INPUT, check_readable, read_blocks, split_argument

    if file and text is not None:
        raise typer.BadParameter("give a FILE or --text, not both.")
    file, encoding = file or STANDARD_INPUT, encoding or "utf-8"
    if not file.exists() and not file.suffix and file != STANDARD_INPUT:
        raise NmtxError(
            f"{file} does not exist.", "check the name; to translate these words, put `--text` before them."
        )
    check_readable(file)
    _refuse_to_replace(output, [file if text is None else None, glossary])
    translator = Translator(model, engine=engine, device=device, glossary=glossary, encoding=encoding)
    if text is None and file == STANDARD_INPUT and sys.stdin.isatty():
        say(f"Type text to translate, {'-'.join(translator.languages)}, a line at a time. Ctrl-D ends.")
    blocks: Iterable[list[str]] = read_blocks(file, encoding) if text is None else [split_argument(text)]
    blocks = _checking_language(blocks, *translator.languages)
    with _open_output(output) as destination, Display() as display:
        # A bar would be drawn through the translations if they went to the same terminal.
        for lines in blocks if destination.isatty() else _with_progress(blocks, display, file):
            results = translator.n_best(lines, n_best, beam)
            rows = map(_as_json if as_json else _as_text, lines, results, [n_best] * len(lines))
            destination.write("".join(row + "\n" for row in rows).encode())
            destination.flush()


def _checking_language(blocks: Iterable[list[str]], source: str, target: str) -> Iterator[list[str]]:
    """Text in another script is carried over like a name, so the wrong model would otherwise just copy it."""
    from nmtx.text.languages import HAN, could_be

    remaining = iter(blocks)
    for first in islice(remaining, 1):
        sample = [line[:200] for line in first[:100]]
        has_words = re.search(f"[{HAN}]|(?:[a-zA-Z]+ ){{2}}", "\n".join(sample))
        if has_words and not could_be(source, sample):
            say(f"warning: this model translates {source} to {target}, but the input does not look like {source}.")
        yield first
    yield from remaining


def _as_text(source: str, choices: "Choices", n_best: int) -> str:
    return choices[0].text if n_best == 1 else "\t".join(choice.text.replace("\t", " ") for choice in choices)


def _as_json(source: str, choices: "Choices", n_best: int) -> str:
    scored = [{"translation": choice.text, "score": round(choice.score, 4)} for choice in choices]
    row = json.dumps({"source": source, **scored[0], **({"n_best": scored} if n_best > 1 else {})}, ensure_ascii=False)
    # JSON allows these bare, but many readers of lines would break at them.
    return row.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _refuse_to_replace(output: Path | None, inputs: list[Path | None]) -> None:
    from nmtx.text.lines import status_of

    if output and output.is_dir():
        raise NmtxError(f"{output} is a folder.", "name a file with `-o`.")
    for path in filter(None, inputs):
        if output and output.is_file() and (status := status_of(path)) and os.path.samestat(status, output.stat()):
            raise NmtxError(f"{output} is both an input and the output.", "name another file with `-o`.")


def _open_output(output: Path | None) -> AbstractContextManager[BinaryIO]:
    if output is None or str(output) in ("-", "/dev/stdout"):
        return nullcontext(sys.stdout.buffer)
    return output.open("wb") if output.exists() and not output.is_file() else replacing(output)


def _with_progress(blocks: Iterable[list[str]], display: Display, file: Path) -> Iterator[list[str]]:
    from nmtx.text.lines import plain_size

    size, started, lines, read = plain_size(file), time.monotonic(), 0, 0
    for block in blocks:
        yield block
        lines += len(block)
        read += len("\n".join(block).encode()) + 1
        if (seconds := time.monotonic() - started) > 1:
            display.show(min(1, read / size) if size else None, f"{lines:,} lines  {lines / seconds:,.0f} a second")
