"""Logs in workbooks."""

import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hopsym import limits
from hopsym.errors import InputError, listing, located, quoted, suggestion
from hopsym.logs.cells import Columns
from hopsym.logs.grid import find_layout
from hopsym.logs.header import HEAD_ROWS, Row, names_held
from hopsym.logs.headings import Request

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def read_workbook(path: Path, request: Request) -> Columns:
    """Read the sheet that holds the requested names. A formula gives the value saved with it."""
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            if request.part and request.part not in workbook.sheet_names:
                hint = suggestion(request.part, workbook.sheet_names)
                raise InputError(f"there is no sheet {quoted(request.part)}. {hint}")
            names = [request.part] if request.part else workbook.sheet_names
            sheets = {name: _rows(workbook, name) for name in names}
            visible = SheetVisibleEnum.Visible
            hidden = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible != visible}
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"this is not a readable workbook: {error}.") from None

    scores = {
        name: max(len(names_held(cells, request)) for _, cells in rows[:HEAD_ROWS])
        for name, rows in sheets.items()
        if rows
    }
    if not scores:
        raise InputError("it is empty.")
    # A hidden sheet is more often an old copy than the log, even where it has more of the names.
    shown = [name for name, score in scores.items() if score and name not in hidden]
    name = max(shown or scores, key=lambda name: (scores[name], name not in hidden))
    titles = {name: quoted(name) + (" (hidden)" if name in hidden else "") for name in scores}
    rivals = [titles[other] for other in scores if other != name and scores[other] >= scores[name]]
    choice = f"sheet {titles[name]} is read" + (
        f", and not {listing(rivals)}. Choose one with {request.file}@SHEET." if rivals else "."
    )
    try:
        with located(f"sheet {titles[name]}"):
            layout = find_layout(sheets[name][:HEAD_ROWS], request, "row")
            table = layout.read(sheets[name], usual_mark=None)
    except InputError as error:
        raise InputError(f"{error}\n{choice}" if rivals else str(error)) from None
    return replace(table, notes=(choice, *table.notes)) if rivals or name in hidden else table


def _check_size(path: Path) -> None:
    """calamine allocates a sheet's whole rectangle, however few of its cells are filled."""
    with path.open("rb") as stream:
        if not zipfile.is_zipfile(stream):
            return
        archive = zipfile.ZipFile(stream)
        unpacked = sum(part.file_size for part in archive.infolist())
        limits.check_limit(unpacked, limits.WORKBOOK_BYTES, "bytes of unpacked workbook")
        for part in archive.infolist():
            if extent := _EXTENT.search(archive.open(part).read(4096)):
                width = sum((code - 64) * 26**i for i, code in enumerate(reversed(extent[1])))
                corner = f"cells, up to {(extent[1] + extent[2]).decode()},"
                limits.check_limit(width * int(extent[2]), limits.SHEET_CELLS, corner)


def _rows(workbook: CalamineWorkbook, name: str) -> list[Row]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    top = sheet.start[0] if sheet.start else 0
    return [
        (number, [cell.strip() if isinstance(cell, str) else cell for cell in cells])
        for number, cells in enumerate(sheet.to_python(), start=top + 1)
    ]
