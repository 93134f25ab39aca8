"""JSON Lines: one object a line, or one list of strings."""

import json
from collections.abc import Iterator

from nmtx.errors import NmtxError
from nmtx.formats.corpora.request import Request, Table, flat_record
from nmtx.formats.lines import read_lines


def tables(request: Request) -> Iterator[Table]:
    yield Table.of_records(_records(request))


def _records(request: Request) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(read_lines(request.path, request.encoding), start=1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
            if isinstance(value, list) and not any(isinstance(each, list | dict) for each in value):
                value = {str(column): cell for column, cell in enumerate(value, start=1)}
            record = flat_record(value)
            "".join(record.values()).encode()  # An escape can stand for half a character.
        except (ValueError, AttributeError, RecursionError):
            raise NmtxError(
                f"{request.name}, line {number}: this is not one whole JSON object.",
                "give JSON Lines, with each pair on a line of its own; `jq -c '.[]'` makes that from a JSON list.",
            ) from None
        yield number, record
