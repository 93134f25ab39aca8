from pathlib import Path
from typing import Annotated

import typer

from nmtx.cli.common import (
    Columns,
    Config,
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
from nmtx.errors import NmtxError
from nmtx.system.terminal import say


def prep(
    source: Source = None,
    target: Target = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")] = Path(
        "nmtx-corpus"
    ),
    valid: Valid = None,
    langs: Langs = None,
    reverse: Reverse = False,
    columns: Columns = None,
    format: PairFormat = None,
    config: Config = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
) -> None:
    """Clean and encode a corpus once, to train on it many times."""
    from nmtx.data import corpus
    from nmtx.data.prepare import prepare_folder
    from nmtx.training.settings import Settings

    table = {"reverse": reverse, "columns": split_columns(columns), "format": format}
    settings = Settings.of_options(config, source, target, valid, table, languages=langs, encoding=encoding)
    if settings.prepared:
        raise NmtxError(f"{settings.prepared} is a folder, not a text file.", "name the files inside it.")
    for line in prepare_folder(settings.with_preset_subwords(), output, overwrite):
        say(line)
    say(f"The corpus is in {output}, with the full report in {output / corpus.REPORT}.")
