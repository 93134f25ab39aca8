"""Options and messages that several commands share."""

import errno
import re
import time
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from nmtx.errors import NmtxError
from nmtx.system.gpu import Device

STARTED = time.monotonic()

Source = Annotated[
    Path | None,
    typer.Argument(metavar="SRC", help="Source text, one sentence a line; or one table of pairs.", show_default=False),
]
Target = Annotated[
    Path | None, typer.Argument(metavar="TGT", help="Its translation, line for line.", show_default=False)
]
Valid = Annotated[
    tuple[Path, Path] | None,
    typer.Option(
        metavar="SRC [TGT]", help="Validation pairs: two files, or one table. By default a few pairs are held out."
    ),
]
Langs = Annotated[
    str | None,
    typer.Option(metavar="zh-en", help="The languages. By default, from the file names or the script."),
]
Reverse = Annotated[bool, typer.Option("--reverse", help="Swap source and target, as for a table's columns.")]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE,TARGET", help="A table's columns, by name or number. By default the languages decide."
    ),
]
PairFormat = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="tsv, csv, xlsx, tmx, xliff, po, jsonl, parquet or text. By default, the suffix."
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE.yaml", help="Settings. Options given here win.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what nmtx wrote to the folder before.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The input's encoding, such as gb18030. By default UTF-8.")
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="A folder, `starter`, `starter-en-zh` or a hub name. By default $NMTX_MODEL, ./nmtx-model or a starter.",
    ),
]
To = Annotated[
    str | None,
    typer.Option(
        metavar="CODE",
        help="The target language: zh or zh-Hant for the English-Chinese starter, or one of a model's several.",
    ),
]
Glossary = Annotated[Path | None, typer.Option(metavar="FILE", help="Terms and their fixed translations, as a table.")]
Memory = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Approved translations to use, as TMX or another table.")
]
GlossaryEncoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="That of the glossary and the memory, if they are not UTF-8.")
]
DeviceOption = Annotated[Device, typer.Option(help="Where to run.")]


def split_argument(text: str) -> list[str]:
    """The lines of a command-line argument. In a C locale Python leaves its UTF-8 as escaped bytes."""
    try:
        text = text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise NmtxError("the text given is not valid UTF-8.", "put it in a file, and use `--encoding`.") from None
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def as_error(error: Exception) -> NmtxError:
    if isinstance(error, NmtxError):
        return error
    if not isinstance(error, OSError):
        return NmtxError("there is not enough memory.", "choose a smaller model or beam, or free some memory.")
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    fix = "free some space, then run the same command again." if full else "check the path and its permissions."
    return NmtxError(f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.", fix)


def split_columns(text: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split("[,，]", text or ""))))


class CorpusCommand(TyperCommand):
    """`--valid` takes two files or one table, but an option must take a fixed number. So a table is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from nmtx.formats.corpora import format_of

        args = [part for each in args for part in (each.split("=", 1) if each.startswith("--valid=") else [each])]
        if "--valid" in args[:-1]:
            place = args.index("--valid") + 1
            following = args[place + 1 : place + 2]
            if not following or re.match("-.", following[0]) or format_of(Path(args[place])):
                args.insert(place, args[place])
        return super().parse_args(ctx, args)
