"""Excel and OpenDocument spreadsheets. Each visible sheet is a table."""

from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nmtx.formats.archives import damaged, open_archive
from nmtx.formats.corpora.request import Request, Table, as_cell

_KIND = "a spreadsheet"


def tables(request: Request) -> Iterator[Table]:
    file = open_archive(request.path, _KIND).fp
    assert file
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        names = [
            each.name
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name)).height]
    except CalamineError:
        raise damaged(request.name, _KIND) from None
    for sheet in sorted(sheets, key=lambda sheet: -sheet.height):  # The largest decides the languages.
        rows = ((number, list(map(as_cell, row))) for number, row in enumerate(sheet.iter_rows(), start=1))
        yield Table(rows, part=f"sheet {sheet.name!r}" if len(sheets) > 1 else "")
