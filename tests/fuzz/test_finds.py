"""What fuzzing has found. The long inputs took a time that grew with the square of their length."""

import json

import pytest

from judged.contest.campus import fill
from judged.contest.gradebook import Assignment, Grade, GradeBook, GradeRow
from judged.contest.model import Member
from judged.contest.roster import read_roster
from judged.errors import InputError
from judged.statements.convert import convert
from judged.statements.model import Draft
from tests.fuzz.targets import TARGETS, saved, zipped


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_accepts_its_samples(name):
    target, samples = TARGETS[name]
    assert all(map(target, samples))


def matching(pattern):
    return f"data: {{secret: {{data: {{a: {{in: x, match: '{pattern}'}}}}}}}}"


def exported(feed):
    return zipped({"event-feed.ndjson": feed, "sources/A/a/1-AC/a.py": "1"})


LAYER = TARGETS["image_layer"][1][0]
REFUSED = {
    "a count past any integer": ("generators_yaml", matching("a{99999999999999999999}")),
    "a deep pattern": ("generators_yaml", matching("(" * 3000 + ")" * 3000)),
    "flags that clash": ("generators_yaml", matching("(?u)(?a)x")),
    "a header's length past any integer": (
        "image_layer",
        LAYER.replace(b"13 mtime=1.5\n", b"9" * 20 + b" a="),
    ),
    "a deep feed": ("download", exported('{"type": "x", "data": ' + "[" * 100_000)),
    "a time with no zone": (
        "download",
        exported('{"type": "teams", "data": {"time": "2031-03-14T09:00:00"}}'),
    ),
    "a team in ever more groups": (
        "class_list",
        "login,team,group\n" + "".join(f"u{n},t,g{n}\n" for n in range(200)),
    ),
    "many keys": ("registration", "".join(f"k{n}: a\n" for n in range(20_000))),
    "two files of one name": ("clics_submission", zipped({"a.py": "", "b.py": ""}).replace(b"b.py", b"a.py")),
    "a macro that feeds itself": ("latex", r"\def\f#1{\f{{}#1}}\f{}"),
    "an endless zone": ("times", "09:00 " + "Europe/" * 5000 + "Berlin"),
    "open verbatims": ("latex", r"\begin{verbatim}" * 60_000),
    "open conditions": ("latex", r"\iffalse " * 100_000),
}
READ = {
    "a pattern that Python warns of": ("generators_yaml", matching("[[a]")),
    "half a character in a notebook": (
        "download",
        json.dumps(
            {
                "cells": [{"cell_type": "code", "source": "a"}],
                "metadata": {"language_info": {"file_extension": "\ud800"}},
            }
        ),
    ),
    "a long heading": ("grade_export", "Login,x" + " Points Grade <MaxPoints:1" * 3000 + "\nann,1"),
    "a long space in a formula": ("latex", "$\\text{a" + " " * 100_000 + "b}$"),
    "many unknown commands": ("latex", "$" + r"\foo " * 20_000 + "$"),
    "a file with no name": ("clics_submission", zipped({"a.py": ""}).replace(b"a.py", b"\0.py")),
    "a lone verb": ("markdown", r"$\verb$"),
    "a label with no braces": ("markdown", r"$\begin{align}\label9{}\end{align}$"),
    "a huge width": ("latex", rf"\includegraphics[width={'9' * 400}cm]{{a.png}}"),
    "a huge start": ("latex", rf"\begin{{enumerate}}[start={'9' * 5000}]\item\end{{enumerate}}"),
    "a table that is cut off": ("latex", r"\begin{tabular}"),
    "a colour that is cut off": ("latex", r"\color"),
}


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("find", [*REFUSED, *READ])
def test_it_is_read_or_refused_in_plain_words(find):
    name, data = (REFUSED | READ)[find]
    assert TARGETS[name][0](data.encode() if isinstance(data, str) else data) == (find in READ)


@pytest.mark.parametrize(
    "typed",
    [r"\textcolor", r"\verbatimpiece{9}", r"\verbatimpiece{x}", r"\symbol{55296}", r"\symbol{2000000}"],
)
def test_a_command_that_makes_no_sense_is_shown_as_it_was_typed(typed):
    rendered = convert(Draft("tex", f"Add. {typed}", {}, "/"))
    assert typed in rendered.html and [flaw.code for flaw in rendered.flaws] == ["unknown-macro"]


def test_letters_that_cannot_be_decoded_are_not_replaced(caplog):
    with pytest.raises(InputError, match="--encoding"):
        read_roster(saved("class.csv", "login,name\nann,Ђорђе\n".encode("cp1251")))
    assert not caplog.records


def test_numbers_as_programs_write_them():
    assert read_roster(saved("a.csv", b"login,student id\nann,900011.0")).logins[0].student_number == "900011"
    placed = b'[{"id": "a", "location": {"x": 1.5E+01, "y": 2e-1}}]'
    assert read_roster(saved("teams.json", placed)).teams[0].position == (15, 0.2, 0)


@pytest.mark.parametrize("number", ["900011.0", "900,011", "900.011", "900\xa0011"])
def test_a_student_number_that_a_spreadsheet_has_formatted_still_matches(number):
    row = GradeRow(Member("ann", "Ann", "ann", "900011"), [Grade(5, "5")], 5)
    book = GradeBook("cs", "CS", [Assignment("lab", "Lab", 0, "10")], [row])
    export = f"ID number;Lab\n{number};"
    assert fill(saved("grades.csv", export.encode()), book)[0] == f"{export}5".encode()
