"""The command line. Each command reads its options, calls the library and shows the result.

Commands import the library inside their functions, so that each pays only for what it uses.
"""

import atexit
import gc
import logging
import os
import re
import signal
import sys
from typing import Annotated

import typer

from nmtx.cli import explain, export, prep, score, serve, train, translate
from nmtx.cli.common import CorpusCommand, as_error
from nmtx.errors import NmtxError, UsageError
from nmtx.system.terminal import say

app = typer.Typer(
    help="Train a Transformer translator from two text files, run it, and score it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (train.train, translate.translate, serve.serve, score.score, explain.explain, prep.prep, export.export):
    app.command(cls=CorpusCommand if command in (train.train, prep.prep) else None)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"nmtx {version('nmtx')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy multiplies no large matrices for us.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every installed package's metadata.
    gc.set_threshold(200_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)  # Python's last collection would be a tenth of a short command's time.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    log = logging.getLogger("nmtx")
    log.addHandler(_Messages())
    log.setLevel(logging.INFO)
    log.propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as for Ctrl-C.
    try:
        app(prog_name="nmtx")
    except (NmtxError, OSError, MemoryError, RuntimeError) as error:
        # torch raises RuntimeError when a GPU or the host runs out. Any other is our bug, and shows as one.
        if isinstance(error, RuntimeError) and not re.search("out of memory|can't allocate memory", str(error)):
            raise
        say(f"error: {as_error(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
