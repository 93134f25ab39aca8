from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtx.cli.common import Overwrite, say


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A folder, `starter`, or a hub name.", show_default=False)
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="The folder to write. By default MODEL-ct2."),
    ] = None,
    format: Annotated[Literal["ctranslate2"], typer.Option(help="The toolkit to export for.")] = "ctranslate2",
    overwrite: Overwrite = False,
) -> None:
    """Write a model in another toolkit's format."""
    from nmtx.finding import open_model
    from nmtx.interop.ctranslate2 import export_model, left_behind

    stored = open_model(model)
    output = output or Path(f"{Path(model).resolve().name}-ct2")
    export_model(stored, output, overwrite)
    say(f"Wrote {output}, for ctranslate2.Translator. Encode with source.spm, and decode with target.spm.")
    say("This text handling stays with nmtx, and does not travel:")
    for line in left_behind(stored):
        say(f"  - {line}")
