"""Options and messages that several commands share."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nmtx.errors import NmtxError
from nmtx.system.gpu import Device

if TYPE_CHECKING:
    pass

STARTED = time.monotonic()

Source = Annotated[
    Path | None,
    typer.Argument(metavar="SRC", help="Source text, one sentence a line; or one TSV file.", show_default=False),
]
Target = Annotated[
    Path | None, typer.Argument(metavar="TGT", help="Its translation, line for line.", show_default=False)
]
Valid = Annotated[
    tuple[Path, Path] | None,
    typer.Option(metavar="SRC TGT", help="Validation text. By default a few pairs are held out."),
]
Langs = Annotated[
    str | None,
    typer.Option(metavar="zh-en", help="The languages. By default, from the file names or the script."),
]
Reverse = Annotated[bool, typer.Option("--reverse", help="Swap source and target, as for a TSV file's columns.")]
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
        help="A folder, `starter`, or a hub name. By default $NMTX_MODEL, else ./nmtx-model, else the starter.",
    ),
]
To = Annotated[
    str | None, typer.Option(metavar="CODE", help="The target language, for a published model that has several.")
]
DeviceOption = Annotated[Device, typer.Option(help="Where to run.")]


def split_argument(text: str) -> list[str]:
    """The lines of a command-line argument. In a C locale Python leaves its UTF-8 as escaped bytes."""
    try:
        text = text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise NmtxError("the text given is not valid UTF-8.", "put it in a file, and use `--encoding`.") from None
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")
