"""Parquet files, also with the `translation` column of Hugging Face's data sets."""

from collections.abc import Iterator

from nmtx.errors import NmtxError
from nmtx.formats.corpora.request import Request, Table, flat_record

_BATCH_ROWS = 2_000


def tables(request: Request) -> Iterator[Table]:
    yield Table.of_records(enumerate(_records(request), start=1))


def _records(request: Request) -> Iterator[dict[str, str]]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise NmtxError(f"{request.name} is Parquet, which needs pyarrow.", "run `pip install pyarrow`.") from None
    try:
        with request.path.open("rb") as file:
            for batch in parquet.ParquetFile(file, buffer_size=1 << 20).iter_batches(_BATCH_ROWS):
                yield from map(flat_record, batch.to_pylist(maps_as_pydicts="lossy"))
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise NmtxError(f"{request.name} is damaged, or is not a Parquet file.", "copy or save it again.") from None
