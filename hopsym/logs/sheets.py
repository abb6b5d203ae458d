"""Logs in workbooks."""

import zipfile
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from hopsym import limits
from hopsym.errors import InputError, listing, located, quoted
from hopsym.logs.cells import Table
from hopsym.logs.grid import HEAD_ROWS, Row, find_layout, names_held
from hopsym.logs.headings import Request


def read_workbook(path: Path, request: Request) -> Table:
    """Read the sheet that holds the requested names. A formula gives the value saved with it."""
    try:
        with path.open("rb") as stream:
            if zipfile.is_zipfile(stream):
                unpacked = sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
                limits.check_limit(unpacked, limits.WORKBOOK_BYTES, "bytes of unpacked workbook")
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {name: _rows(workbook, name) for name in workbook.sheet_names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not a readable workbook: {error}.") from None

    scores = {
        name: max(names_held(cells, request) for _, cells in rows[:HEAD_ROWS])
        for name, rows in sheets.items()
        if rows
    }
    if not scores:
        raise InputError("it is empty.")
    name, *rivals = (name for name, score in scores.items() if score == max(scores.values()))
    with located(f"sheet {quoted(name)}"):
        layout = find_layout(sheets[name][:HEAD_ROWS], request, "row")
        table = layout.read(sheets[name], usual_mark=None)
    notes = [f"sheet {quoted(name)} is read, and not {listing(map(quoted, rivals))}."] * bool(
        rivals
    )
    return replace(table, notes=(*notes, *table.notes))


def _rows(workbook: CalamineWorkbook, name: str) -> list[Row]:
    sheet = workbook.get_sheet_by_name(name)
    top = sheet.start[0] if sheet.start else 0
    return [
        (number, [cell.strip() if isinstance(cell, str) else cell for cell in cells])
        for number, cells in enumerate(sheet.to_python(), start=top + 1)
    ]
