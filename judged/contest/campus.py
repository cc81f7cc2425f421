"""Fills the marks into the grades that Canvas, Moodle or Brightspace has exported, for uploading again.

Cells are kept as they are written, quotes and all, so that every byte but the marks' stays as it was.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from pathlib import Path

from msgspec import Struct

from judged import words
from judged.contest.gradebook import Assignment, Grade, GradeBook, GradeRow
from judged.contest.grades import no_formula
from judged.contest.records import read_bytes, read_encoded
from judged.contest.roster import classlist
from judged.contest.rules import exact, points
from judged.errors import InputError

_KEYS = ("student_number", "username", "email")  # by which a row's student is found
_CANVAS = re.compile(r"(.*) \(\d+\)", re.S)
_BRIGHTSPACE = re.compile(  # only a short heading, since this tries every pair of places in it
    r"(?!.{1000})(.*?) Points Grade(?: <.*?(?:MaxPoints: ?(\d+(?:[.,]\d+)?).*)?>)?", re.S
)
_MOODLE = re.compile(r"(.*) \((?:Real|Punkte|Brut|Reëel|Reale)\)", re.S)  # its word for plain points
_NUMBER = re.compile(r"\d{1,9}(?:[.,]\d{1,9})?|\d{1,3}(?:,\d{3}\.|\.\d{3},)\d{1,9}")  # also 1,000.00
_FORMATTING = re.compile(r"\.0$|(?<=\d)[,. ](?=\d{3}\b)")  # as in 900,011 and 900011.0
_NO_MARK = ("", "-")


class FilledColumn(Struct, frozen=True):
    assignment: str
    heading: str
    out_of: float | None  # what the marks in it are out of
    added: bool  # the file had no column for it
    marks: int
    replaced: int  # how many of them took the place of a different mark


class FillReport(Struct, frozen=True):
    columns: list[FilledColumn]
    not_in_course: list[str]  # the file's rows that are of no student, or could be of two
    not_in_file: list[str]  # usernames
    left_alone: list[str]  # cells that have no mark from here, and why


@dataclass
class _Row:
    line: int
    written: list[str]  # its cells, with their quotes
    end: str  # the line break

    def __getitem__(self, column: int) -> str:
        cell = self.written[column].strip() if column < len(self.written) else ""
        return cell[1:-1].replace('""', '"').strip() if cell.startswith('"') and cell.endswith('"') else cell

    def cells(self) -> list[str]:
        return [self[column] for column in range(len(self.written))]

    def put(self, column: int, value: str, separator: str) -> None:
        self.written += [""] * (column + 1 - len(self.written))
        quoted = self.written[column].startswith('"') or any(c in value for c in f'"\r\n{separator}')
        self.written[column] = '"{}"'.format(value.replace('"', '""')) if quoted else value


@dataclass
class _Export:
    separator: str
    rows: list[_Row]
    header: _Row
    fields: dict[str, int]  # the column of each thing that is known of a student
    possible: _Row | None = None  # Canvas's row of full marks
    people: list[_Row] = field(default_factory=list)


def fill(
    path: Path, book: GradeBook, encoding: str | None = None, named: Mapping[str, str] = {}
) -> tuple[bytes, FillReport]:
    """The file with the marks in it. `named` gives headings, by assignment or by a student's field."""
    if read_bytes(path).startswith(classlist.SIGNATURES):
        raise InputError(
            f"{path} is a workbook, and Canvas, Moodle and Brightspace take only text back;"
            " export the grades as CSV (in Moodle, as a plain text file)"
        )
    text, encoded = read_encoded(path, encoding)
    if encoded(text) != read_bytes(path):
        raise InputError(f"{path} could not be written back as it is; name its encoding with --encoding")
    ids = {one.id.casefold() for one in book.assignments}
    chosen = {key.casefold(): heading for key, heading in named.items() if key.casefold() in ids}
    try:
        if unknown := [key for key in named if key.casefold() not in ids and key not in _KEYS]:
            raise InputError(f"{unknown[0]} is no assignment of {book.course}, nor one of {', '.join(_KEYS)}")
        export = _read(text, {key: heading for key, heading in named.items() if key in _KEYS})
        report = _fill(export, book, chosen)
        return encoded("".join(export.separator.join(row.written) + row.end for row in export.rows)), report
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _rows(text: str, separator: str) -> Iterator[_Row]:
    cell = re.compile(rf'( *"[^"]*(?:""[^"]*)*" *|[^{separator}\r\n]*)([{separator}]|\r\n?|\n|\Z)')
    line, written = 1, []
    for found in cell.finditer(text):
        written.append(found[1])
        if found[2] != separator:
            yield _Row(line, written, found[2])
            line, written = line + 1 + sum(one.count("\n") for one in written), []


def _read(text: str, named: Mapping[str, str]) -> _Export:
    """Finds the separator, the headings, and the rows that are people."""
    tops = {separator: list(islice(_rows(text, separator), 50)) for separator in ",;\t|"}
    headers = [
        (len(row.written), -index, separator, fields)
        for separator, top in tops.items()
        for index, row in enumerate(top)
        if (fields := classlist.field_columns(row.cells(), named)).keys() & _KEYS
    ]
    if not headers:
        raise classlist.no_headings(
            ([(row.line, row.cells()) for row in top] for top in tops.values()), named
        )
    _, index, separator, fields = max(headers, key=lambda header: header[:2])
    rows = list(_rows(text, separator))
    export = _Export(separator, rows, rows[-index], fields)
    for key in named.keys() - fields.keys():
        raise _no_column(export, named[key])
    for row in rows[-index + 1 :]:
        if any(cell.lstrip().startswith('"') and cell.count('"') % 2 for cell in row.written):
            raise InputError(f"line {row.line}: is a quote left open?")
        found = {key: row[column] for key, column in fields.items() if row[column]}
        if not classlist.is_canvas_own(found, row.cells()):
            export.people.append(row)
        elif not export.people and (
            "Points Possible" in row.cells() or any(map(_NUMBER.fullmatch, row.cells()))
        ):
            export.possible = row
    return export


def _no_column(export: _Export, heading: str) -> InputError:
    headings = ", ".join(filter(None, export.header.cells()))
    return InputError(f"no column is headed `{heading}`. The headings are: {headings}")


def _fill(export: _Export, book: GradeBook, chosen: Mapping[str, str]) -> FillReport:
    matched, strangers = _match(export, book)
    if not matched:
        raise InputError(f"none of its rows has the login, email or number of a student of {book.course}")
    listed = {graded.student.username for _, graded in matched}
    absent = [row.student.username for row in book.rows if row.student.username not in listed]
    report = FillReport([], strangers, absent, [])
    comma = _has_decimal_comma(export)
    filled: dict[str, str] = {}
    for index, assignment in enumerate(book.assignments):
        if not any(_has_mark(graded.grades[index]) for _, graded in matched):
            report.left_alone.append(f"{assignment.id} (it has no marks yet)")
            continue
        found = _column(export, assignment, chosen.get(assignment.id.casefold()))
        column = _add_column(export, assignment, comma) if found is None else found
        heading = export.header[column]
        if (other := filled.setdefault(heading, assignment.id)) != assignment.id:
            raise InputError(f"{other} and {assignment.id} both fit `{heading}`; use --column ID=HEADING")
        own, theirs = exact(assignment.out_of or "0"), _stated_full_mark(export, column)
        scale = Fraction(theirs, own) if own and theirs and found is not None else 1
        marks = replaced = 0
        for row, graded in matched:
            one, before = graded.grades[index], row[column]
            if why := _why_not(one, before):
                report.left_alone.append(f"{graded.student.username} in {assignment.id} ({why})")
            elif _has_mark(one):
                mark, marks = points(exact(one.exact_mark) * scale), marks + 1
                if before in _NO_MARK or float(_number(before)) != mark:
                    replaced += before not in _NO_MARK
                    row.put(column, _spelled(mark, comma), export.separator)
        most = points(own * scale) if own else None
        report.columns.append(FilledColumn(assignment.id, heading, most, found is None, marks, replaced))
    return report


def _has_decimal_comma(export: _Export) -> bool:
    theirs = export.fields.values()
    cells = (cell for row in export.rows for column, cell in enumerate(row.cells()) if column not in theirs)
    return {re.sub(r"\d", "", cell)[-1:] for cell in cells if _NUMBER.fullmatch(cell)} - {""} == {","}


def _has_mark(one: Grade) -> bool:
    """True if there is a mark to fill in. Whoever has handed nothing in gets 0, once it is too late."""
    return one.mark is not None or one.closed


def _why_not(one: Grade, before: str) -> str | None:
    """Why a cell is left as it is: it may say that the student is excused, or was marked on paper."""
    if before not in _NO_MARK and not _NUMBER.fullmatch(before):
        return f"it says {before[:40]}"
    if one.mark is None and before not in _NO_MARK and _number(before):
        return f"it says {before}, but nothing was handed in"
    return "still being judged" if one.pending else None


def _match(export: _Export, book: GradeBook) -> tuple[list[tuple[_Row, GradeRow]], list[str]]:
    """Each row with its student, and the rows that have none. A name alone is never taken for a match."""
    known: dict[tuple[bool, str], set[int]] = defaultdict(set)

    def keys(values: Iterable[tuple[str, str]]) -> Iterator[tuple[bool, str]]:
        # A login may be an email. Brightspace writes # first, and a spreadsheet reformats a number.
        for key, value in values:
            numbered, value = key == "student_number", value.removeprefix("#").casefold()
            if numbered:
                value = _FORMATTING.sub("", unicodedata.normalize("NFKC", value)).lstrip("0")
            if value:
                yield numbered, value

    for index, graded in enumerate(book.rows):
        for key in keys((key, getattr(graded.student, key)) for key in _KEYS):
            known[key].add(index)
    matched, strangers = [], []
    for row in export.people:
        given = [(key, row[export.fields[key]]) for key in _KEYS if key in export.fields]
        fits = [known[key] for key in keys(given) if key in known]
        if len(found := set.intersection(*fits) if fits else set()) == 1:
            matched.append((row, book.rows[found.pop()]))
        else:
            names = (row[export.fields[key]] for key in ("name", "first", "last") if key in export.fields)
            who = " ".join(filter(None, [*names, *(value.removeprefix("#") for _, value in given)]))
            strangers.append(f"{who or row[0]} (line {row.line}{', fits several students' * bool(fits)})")
    return matched, strangers


def _column(export: _Export, assignment: Assignment, chosen: str | None) -> int | None:
    """The column that is headed by the assignment's name or id, or else as the user has said."""
    wanted = {_words(chosen)} if chosen else {_words(assignment.name), _words(assignment.id)}
    headings = dict(enumerate(export.header.cells()))
    found = [i for i, heading in headings.items() if heading == chosen] or [
        i
        for i, heading in headings.items()
        if i not in export.fields.values() and wanted & set(map(_words, _titles(heading))) - {()}
    ]
    if chosen and not found:
        raise _no_column(export, chosen)
    if len(found) > 1:
        both = " and ".join(f"`{headings[i]}`" for i in found)
        raise InputError(f"{both} each fit {assignment.id}; choose with --column {assignment.id}=HEADING")
    return found[0] if found else None


def _titles(heading: str) -> list[str]:
    """What a column's assignment may be called, without what each system adds to that."""
    heading = unicodedata.normalize("NFKC", heading)
    if found := _CANVAS.fullmatch(heading) or _BRIGHTSPACE.fullmatch(heading):
        return [found[1]]
    title = found[1] if (found := _MOODLE.fullmatch(heading)) else heading
    return [title, title.partition(":")[2]] if found or title.startswith("Assignment:") else [title]


def _words(title: str) -> tuple[str, ...]:
    """A title's words and numbers: `Lab 01` and `lab1` have the same, but `Lab 1.1` and `Lab 11` do not."""
    found = re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", title).casefold())
    return tuple(word.lstrip("0") for word in found)


def _add_column(export: _Export, assignment: Assignment, comma: bool) -> int:
    """Adds a column, which each system offers to make an assignment of. It goes before their own totals."""
    headings, title = export.header.cells(), str(no_formula(assignment.name))
    theirs = (
        i
        for i, heading in enumerate(headings)
        if _CANVAS.fullmatch(heading)
        or heading.endswith(("Current Score", "Current Points", "Line Indicator"))
    )
    column = next(theirs, len(headings))
    for row in export.rows[export.rows.index(export.header) :]:
        if len(row.written) >= column and any(row.written):
            row.written.insert(column, "")
    most = assignment.out_of and _spelled(points(exact(assignment.out_of)), comma)
    if "End-of-Line Indicator" in headings:
        title += " Points Grade" + (f" <Numeric MaxPoints:{most}>" if most else "")
    export.header.put(column, title, export.separator)
    if export.possible and most:
        export.possible.put(column, most, export.separator)
    export.fields = {key: i + (i >= column) for key, i in export.fields.items()}
    return column


def _stated_full_mark(export: _Export, column: int) -> Fraction | None:
    found = _BRIGHTSPACE.fullmatch(export.header[column])
    stated = found[2] if found else export.possible[column] if export.possible else None
    if stated and not _NUMBER.fullmatch(stated):
        raise InputError(f"the full mark of `{export.header[column]}` is {stated[:40]!r}, and not a number")
    return _number(stated) if stated else None


def _number(cell: str) -> Fraction:
    return Fraction(re.sub(r"[.,](?=.*[.,])", "", cell).replace(",", "."))


def _spelled(mark: float, comma: bool) -> str:
    return words.points(mark).replace(".", "," if comma else ".")
