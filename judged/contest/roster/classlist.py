"""Finds the table of people in a spreadsheet, or in a CSV file as one saves it, below any title."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from judged.errors import InputError
from judged.yaml import Record

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# Each field, and the headings that mean it, best first, without case, accents, spaces or punctuation.
_HEADINGS = {
    "username": "username login loginid sisloginid netid userid user account benutzername anmeldename"
    " nutzername benutzerkennung identifiant nomdutilisateur nombredeusuario usuario gebruikersnaam"
    " nomeutente nomedeusuario anvandarnamn brukernavn brugernavn логин 用户名",
    "name": "name fullname studentname student displayname vollstandigername nomcomplet nombrecompleto naam"
    " namn navn фио 姓名",
    "first": "firstname givenname first forename vorname prenom nombre voornaam nome"
    " fornamn fornavn imie имя",
    "last": "lastname surname familyname last nachname familienname nomdefamille nom apellidos apellido"
    " achternaam cognome sobrenome efternamn etternavn efternavn nazwisko фамилия",
    "email": "email emailaddress mail emailadresse emailadres adressedecourriel adresseemail courriel"
    " direcciondecorreo correoelectronico correo indirizzoemail enderecodeemail epost epostadress"
    " почта",
    "student_number": "studentnumber studentid studentno sisuserid orgdefinedid idnumber matrikelnummer"
    " matrikelnr idnummer numerodidentification numeroetudiant numerodeid studentnummer matricola 学号",
    "section": "section sections",
    "groups": "groups group gruppe gruppen studiengruppe groupe groupes grupo grupos groep groepen группа",
    "team": "team teamname equipe equipo",
    "team_id": "teamid",
    "organization": "organization organisation affiliation institution university school",
    "icpc_id": "icpcid",
    "seat": "seat location room",
    "password": "password passwort kennwort motdepasse contrasena wachtwoord",
    "hidden": "hidden",
    "unofficial": "unofficial",
}
MOST_ROWS = 200_000
TOO_LONG = f"it has more than {MOST_ROWS:,} rows, which is the most for a list"
_TITLE_LINES = 50
_FOOTER = re.compile(r"(?i)(grand |sub-?)?total( students)?[: ]+\d+( students)?|\d+ students")
_DATE = "#DATE!"  # a spreadsheet makes one of the login mar1 or the team 1-2, and forgets what was typed
# That, a formula's error, or a long number that was cut short.
_SPOILT = re.compile(r"#(DATE!|N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)|\d[.,]\d+[Ee]\+\d\d")
_MOST_CELLS = 5_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SIGNATURES = b"PK", b"\xd0\xcf\x11\xe0"  # with which they start

TableRow = tuple[int, list[str]]  # the line on which it starts, and its cells


class ClassList(Struct, frozen=True):
    people: Iterator[Record]  # by field; what is wrong with a row's cells is under `fault`
    unused: list[str]  # the headings of the other columns


def rows(text: str, separator: str, careful: bool = True) -> Iterator[TableRow]:
    """The rows that are not empty. With `careful`, a stray quote is refused."""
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


def from_csv(text: str, named: Mapping[str, str]) -> ClassList:
    """Reads a list with any usual separator. `named` gives headings by field, where the user has said."""
    readings = {
        separator: list(islice(rows(text[:100_000], separator, careful=False), _TITLE_LINES))
        for separator in ",;\t|"
    }
    headers = {separator: header for separator, top in readings.items() if (header := _header(top, named))}
    if not headers:
        raise no_headings(readings.values(), named)
    # A heading with no separator in it reads the same under each, so the widest reading wins.
    separator = max(headers, key=lambda separator: len(headers[separator][1]))
    return _class_list(headers[separator], rows(text, separator), named)


def from_workbook(content: bytes, suffix: str, named: Mapping[str, str]) -> ClassList:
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
    lists = {name: header for name, sheet in sheets.items() if (header := _header(sheet, named))}
    if len(lists) > 1:  # a sheet of contacts may have emails too
        lists = {
            name: one for name, one in lists.items() if "username" in field_columns(one[1], named)
        } or lists
    if len(lists) > 1:
        raise InputError(f"the sheets {', '.join(lists)} each have a class list; save the right one as CSV")
    if not lists:
        raise no_headings(sheets.values(), named)
    name, header = lists.popitem()
    return _class_list(header, sheets[name], named)


def _sheet_rows(sheet: "CalamineSheet", merges: bool) -> list[TableRow]:
    height, width = (last + 1 for last in sheet.end or (0, 0))
    if height * width > _MOST_CELLS:
        raise InputError(
            f"the sheet {sheet.name} has {height:,} rows of {width:,} cells; save the list as CSV"
        )
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if sum(map(any, values)) > MOST_ROWS:
        raise InputError(TOO_LONG)
    grid = [list(map(_text, row)) for row in values]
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


def _header(table: list[TableRow], named: Mapping[str, str]) -> TableRow | None:
    """The first row with a heading for the username or, failing that, for the email."""
    top = [(row, field_columns(row[1], named)) for row in table[:_TITLE_LINES]]
    fields = ("username",) if "username" in named else ("username", "email")
    return next((row for field in fields for row, columns in top if field in columns), None)


def no_headings(tables: Iterable[list[TableRow]], named: Mapping[str, str]) -> InputError:
    top = (cells for table in tables for _, cells in table[:_TITLE_LINES])
    widest = max(top, key=lambda cells: sum(map(bool, cells)), default=[])
    wanted = named.get("username", "username")
    return InputError(
        f"no column is headed `{wanted}`. The headings seem to be: {_listed(widest)}."
        " Name the column of logins with `--column username=HEADING`, or add a first row of headings"
    )


def _listed(headings: list[str]) -> str:
    return ", ".join(heading[:40] for heading in headings[:30] if heading) or "none"


def _class_list(header: TableRow, table: Iterable[TableRow], named: Mapping[str, str]) -> ClassList:
    headings = header[1]
    columns = field_columns(headings, named)
    for field in named.keys() - columns.keys():
        raise InputError(f"no column is headed `{named[field]}`. The headings are: {_listed(headings)}")
    columns.setdefault("username", columns.get("email", 0))
    unused = [heading for i, heading in enumerate(headings) if heading and i not in columns.values()]
    return ClassList(_people(header, columns, table), unused)


def _people(header: TableRow, columns: dict[str, int], table: Iterable[TableRow]) -> Iterator[Record]:
    start, headings = header
    bare = set(map(_bare, headings))
    from_canvas, from_brightspace = "sisloginid" in bare, bool(bare & {"orgdefinedid", "endoflineindicator"})
    for line, cells in table:
        found = {field: cells[i] for field, i in columns.items() if i < len(cells) and cells[i]}
        comment = cells[0].startswith("#") and not (any(cells[1:]) or _SPOILT.fullmatch(cells[0]))
        footer = _FOOTER.fullmatch(" ".join(filter(None, cells)))
        headings_again = bool(found) and all(
            cell == headings[columns[field]] for field, cell in found.items()
        )
        if (
            line <= start
            or comment
            or footer
            or headings_again
            or (from_canvas and is_canvas_own(found, cells))
        ):
            continue
        faults = [("fault", fault) for fault in _faults(found, cells[len(headings) :])]
        for field in ("username", "student_number") if from_brightspace else ():
            found[field] = found.get(field, "").removeprefix("#")
        yield Record([*found.items(), *faults], line)


def is_canvas_own(found: dict[str, str], cells: list[str]) -> bool:
    """True for the rows that Canvas adds: the points possible, the posting policy, and its test student."""
    nobody = found.keys() <= {"name"} and (found.get("name") == "Points Possible" or not any(cells[1:2]))
    return nobody or (
        found.get("name") in ("Student, Test", "Test Student") and "student_number" not in found
    )


def _faults(found: dict[str, str], surplus: list[str]) -> Iterator[str]:
    for field, cell in found.items():
        if _SPOILT.fullmatch(cell):  # everyone whose team is #N/A would share it
            yield f"the {field} is {'a date' if cell == _DATE else cell}; type it in as text"
    for cell in filter(None, surplus):
        yield f"{cell[:40]!r} has no heading; put quotes round a value with a separator in it"


def field_columns(headings: list[str], named: Mapping[str, str]) -> dict[str, int]:
    """The number of each field's column."""
    if unknown := named.keys() - _HEADINGS.keys():
        raise InputError(f"a class list has no field {min(unknown)}; there are {', '.join(_HEADINGS)}")
    bare, taken = list(map(_bare, headings)), set(map(_bare, named.values()))
    columns = {}
    for field, usual in _HEADINGS.items():
        names = (
            [_bare(named[field])] if field in named else [name for name in usual.split() if name not in taken]
        )
        if heading := next((name for name in names if name in bare), None):
            if bare.count(heading) > 1:
                raise InputError(f"two columns are headed {heading}; remove or rename one")
            columns[field] = bare.index(heading)
    return columns


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", heading)).lower()
