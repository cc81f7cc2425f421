"""Finds the table in a CSV file as a spreadsheet saves it: any separator, below any title."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from judged.contest.documents import Record
from judged.errors import InputError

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


def rows(text: str, separator: str, careful: bool = True) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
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


def records(text: str) -> Iterator[Record]:
    """One record per person. One with more cells than there are headings has them under `surplus`."""
    # A heading with no separator in it reads the same under each, so the widest reading wins.
    found = [header for separator in ",;\t|" if (header := _header(text, separator))]
    if not found:
        raise InputError("no column is headed `username`; add a first row that names the columns")
    separator, start, headings = max(found, key=lambda header: len(header[2]))
    columns = _columns(headings)
    for line, cells in rows(text, separator):
        if line > start and cells != headings and not (cells[0].startswith("#") and not any(cells[1:])):
            record = Record((field, cells[i]) for field, i in columns.items() if i < len(cells) and cells[i])
            record.line = line
            if any(cells[len(headings) :]):
                record["surplus"] = separator
            yield record


def _header(text: str, separator: str) -> tuple[str, int, list[str]] | None:
    for line, cells in islice(rows(text[:100_000], separator, careful=False), _TITLE_LINES):
        if "username" in _columns(cells):
            return separator, line, cells
    return None


def _columns(headings: list[str]) -> dict[str, int]:
    bare = [re.sub(r"[\W_]", "", heading).lower() for heading in headings]
    columns = {}
    for field, names in _HEADINGS.items():
        if heading := next((name for name in names.split() if name in bare), None):
            if bare.count(heading) > 1:
                raise InputError(f"two columns are headed {heading}; remove or rename one")
            columns[field] = bare.index(heading)
    return columns
