from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtx.cli.common import Overwrite
from nmtx.system.terminal import say


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A folder, a starter, or a hub name.", show_default=False)
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="The folder to write. By default MODEL-ct2 or MODEL-nmtx."),
    ] = None,
    format: Annotated[
        Literal["ctranslate2", "nmtx"], typer.Option(help="nmtx is the model alone, with no record of its training.")
    ] = "ctranslate2",
    overwrite: Overwrite = False,
) -> None:
    """Write a model for another toolkit, or to share."""
    from nmtx.store.lookup import open_model
    from nmtx.system.files import real_path

    stored = open_model(model)
    output = output or Path(f"{real_path(Path(model)).name}-{'nmtx' if format == 'nmtx' else 'ct2'}")
    if format == "nmtx":
        from nmtx.store import export

        export.export_model(stored, output, overwrite)
        say(f"Wrote {output}. It holds no lines or paths, but its pieces and weights can still reveal the corpus.")
        return
    from nmtx.store import ctranslate2

    ctranslate2.export_model(stored, output, overwrite)
    say(f"Wrote {output}, for ctranslate2.Translator. Encode with source.spm, and decode with target.spm.")
    say("This text handling stays with nmtx, and does not travel:")
    for line in ctranslate2.left_behind(stored):
        say(f"  - {line}")
