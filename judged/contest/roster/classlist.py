"""Finds the table of people in a spreadsheet, or in a CSV file as one saves it, below any title."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from judged.errors import InputError
from judged.yaml import Record

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# Each field, and the headings that mean it, best first, without case, spaces or punctuation.
_HEADINGS = {
    "username": "username login loginid sisloginid netid userid user account",
    "name": "name fullname studentname student displayname",
    "first": "firstname givenname first forename",
    "last": "lastname surname familyname last",
    "team": "team teamname",
    "team_id": "teamid",
    "organization": "organization organisation affiliation institution university school",
    "password": "password",
    "hidden": "hidden",
    "unofficial": "unofficial",
}
_TITLE_LINES = 50
_FOOTER = re.compile(r"(?i)(grand |sub-?)?total( students)?[: ]+\d+( students)?|\d+ students")
_DATE = "#DATE!"  # a spreadsheet makes one of the login mar1 or the team 1-2, and forgets what was typed
# That, a formula's error, or a long number that was cut short.
_SPOILT = re.compile(r"#(DATE!|N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)|\d[.,]\d+[Ee]\+\d\d")
_MOST_CELLS = 5_000_000
_NO_HEADINGS = "no column is headed `username`; add a first row that names the columns"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

TableRow = tuple[int, list[str]]  # the line on which it starts, and its cells


def rows(text: str, separator: str, careful: bool = True) -> Iterator[TableRow]:
    """Those that are not empty."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if careful and reader.line_num > line:  # a stray quote would swallow the people below it
                next(csv.reader(lines[line - 1 : reader.line_num], reader.dialect, strict=True))
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quote left open?") from None


def from_csv(text: str) -> Iterator[Record]:
    headers = {
        separator: header
        for separator in ",;\t|"
        if (header := _header(rows(text[:100_000], separator, careful=False)))
    }
    if not headers:
        raise InputError(_NO_HEADINGS)
    # A heading with no separator in it reads the same under each, so the widest reading wins.
    separator = max(headers, key=lambda separator: len(headers[separator][1]))
    return _records(headers[separator], rows(text, separator))


def from_workbook(content: bytes, suffix: str) -> Iterator[Record]:
    from python_calamine import CalamineError, CalamineWorkbook

    merges = suffix != ".ods"  # the library cannot read them from that format
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = {
                name: _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=merges), merges)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"it cannot be read as a spreadsheet ({error}); save it as CSV") from None
    lists = {name: header for name, sheet in sheets.items() if (header := _header(sheet))}
    if len(lists) > 1:
        raise InputError(f"the sheets {', '.join(lists)} each have a class list; save the right one as CSV")
    if not lists:
        raise InputError(_NO_HEADINGS)
    name, header = lists.popitem()
    return _records(header, sheets[name])


def _sheet_rows(sheet: "CalamineSheet", merges: bool) -> list[TableRow]:
    height, width = (last + 1 for last in sheet.end or (0, 0))
    if height * width > _MOST_CELLS:
        raise InputError(
            f"the sheet {sheet.name} has {height:,} rows of {width:,} cells; save the list as CSV"
        )
    grid = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    # A cell that is merged downwards, such as a team's name, holds for each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in grid[top + 1 : bottom + 1]:
            if any(row) and left < len(row):
                row[left] = grid[top][left]
    return [(line, cells) for line, cells in enumerate(grid, 1) if any(cells)]


def _text(cell: object) -> str:
    if isinstance(cell, float):  # as a spreadsheet keeps a login such as 41007
        return f"{cell:.15g}"
    if isinstance(cell, date | time | timedelta):
        return _DATE
    return str(getattr(cell, "value", cell)).strip()  # an error's value is its text, such as #N/A


def _header(table: Iterable[TableRow]) -> TableRow | None:
    return next((row for row in islice(table, _TITLE_LINES) if "username" in _columns(row[1])), None)


def _records(header: TableRow, table: Iterable[TableRow]) -> Iterator[Record]:
    """One per person. What is wrong with a row's cells is under `fault`."""
    start, headings = header
    columns = _columns(headings)
    for line, cells in table:
        found = [(field, cells[i]) for field, i in columns.items() if i < len(cells) and cells[i]]
        comment = cells[0].startswith("#") and not (any(cells[1:]) or _SPOILT.fullmatch(cells[0]))
        footer = _FOOTER.fullmatch(" ".join(filter(None, cells)))
        headings_again = bool(found) and all(cell == headings[columns[field]] for field, cell in found)
        if line > start and not (comment or footer or headings_again):
            yield Record(found + [("fault", fault) for fault in _faults(found, cells[len(headings) :])], line)


def _faults(found: list[tuple[str, str]], surplus: list[str]) -> Iterator[str]:
    for field, cell in found:
        if _SPOILT.fullmatch(cell):  # everyone whose team is #N/A would share it
            yield f"the {field} is {'a date' if cell == _DATE else cell}; type it in as text"
    for cell in filter(None, surplus):
        yield f"{cell[:40]!r} has no heading; put quotes round a value with a separator in it"


def _columns(headings: list[str]) -> dict[str, int]:
    bare = [re.sub(r"[\W_]", "", heading).lower() for heading in headings]
    columns = {}
    for field, names in _HEADINGS.items():
        if heading := next((name for name in names.split() if name in bare), None):
            if bare.count(heading) > 1:
                raise InputError(f"two columns are headed {heading}; remove or rename one")
            columns[field] = bare.index(heading)
    return columns
