"""The file that a command writes its result to."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from nmtx.errors import NmtxError
from nmtx.files import replacing


def refuse_to_replace(output: Path | None, inputs: list[Path | None]) -> None:
    from nmtx.text.lines import status_of

    if output and output.is_dir():
        raise NmtxError(f"{output} is a folder.", "name a file to write.")
    for path in filter(None, inputs):
        if output and output.is_file() and (status := status_of(path)) and os.path.samestat(status, output.stat()):
            raise NmtxError(f"{output} is both an input and the output.", "name another file with `-o`.")


def is_standard_output(output: Path | None) -> bool:
    return str(output) in ("-", "/dev/stdout")


def open_output(output: Path | None) -> AbstractContextManager[BinaryIO]:
    if output is None or is_standard_output(output):
        return nullcontext(sys.stdout.buffer)
    return output.open("wb") if output.exists() and not output.is_file() else replacing(output)
