from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtx.cli.common import (
    STARTED,
    Columns,
    Config,
    DeviceOption,
    Encoding,
    Langs,
    Overwrite,
    PairFormat,
    Reverse,
    Source,
    Target,
    Valid,
    split_columns,
)


def _check_time(text: str | None) -> str | None:
    from nmtx.training.settings import checked_duration

    try:
        return None if text is None else checked_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def train(
    source: Source = None,
    target: Target = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The folder to write.")] = Path(
        "nmtx-model"
    ),
    time: Annotated[
        str | None,
        typer.Option(metavar="90s|10m|2h", help="Wall-clock budget of the whole command.", callback=_check_time),
    ] = None,
    epochs: Annotated[float | None, typer.Option(min=0.001, metavar="N", help="Passes over the corpus.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help="Updates of the weights.")] = None,
    preset: Annotated[
        Literal["tiny", "small", "base", "big"] | None,
        typer.Option(help="The model's size. By default it is fitted to the corpus and the budget."),
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this model: a folder, a starter, or a hub name."),
    ] = None,
    mono: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Text in the target language alone, to learn from by back-translation."),
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Train a small, fast model on this one's translations. TGT may be left out."
        ),
    ] = None,
    valid: Valid = None,
    langs: Langs = None,
    reverse: Reverse = False,
    columns: Columns = None,
    format: PairFormat = None,
    config: Config = None,
    encoding: Encoding = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="The random seed. By default 1.")] = None,
    device: DeviceOption = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Train a model from two text files.

    SRC may also be one table of pairs (TSV, CSV, XLSX, TMX and others), or a prepared corpus.
    With no budget, it picks one from the corpus and the hardware. Run the same command again to resume,
    or with a larger budget to train on.
    """
    from nmtx.training import api

    api.train(
        source,
        target,
        output=output,
        time=time,
        epochs=epochs,
        steps=steps,
        preset=preset,
        start_from=start_from,
        mono=mono,
        teacher=teacher,
        valid=valid,
        langs=langs,
        reverse=reverse,
        columns=split_columns(columns),
        format=format,
        config=config,
        encoding=encoding,
        seed=seed,
        device=device,
        overwrite=overwrite,
        started=STARTED,
    )
