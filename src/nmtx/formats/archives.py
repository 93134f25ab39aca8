"""Opening the ZIP archive that a DOCX, EPUB or spreadsheet file is."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats.lines import too_large
from nmtx.formats.text_files import name_of, open_binary, plain_size

_MEGABYTE = 1_000_000


def open_archive(path: Path, kind: str) -> ZipFile:
    """zipfile never gives more of a member than its stated size, so the sum of those is a true bound."""
    name = name_of(path)
    if (plain_size(path) or 0) > limits.UNPACKED_BYTES:
        raise too_large(name, limits.UNPACKED_BYTES, "bytes")
    with reporting_damage(name, kind), open_binary(path) as file:
        archive = ZipFile(
            BytesIO(b"".join(islice(iter(partial(file.read, _MEGABYTE), b""), limits.UNPACKED_BYTES // _MEGABYTE)))
        )
    members = archive.infolist()
    if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
        raise too_large(name, limits.UNPACKED_BYTES, "bytes when unpacked")
    if any(member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise damaged(name, kind)
    return archive


@contextmanager
def reporting_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise damaged(name, kind) from None


def damaged(name: str, kind: str) -> NmtxError:
    return NmtxError(
        f"{name} is damaged, has a password, or is not {kind}.",
        "open it in the program that made it, and save it again without a password.",
    )
