"""Filling marks into the exports of Canvas, Moodle and Brightspace, and saving the grade book."""

import io

import pytest
from msgspec.structs import replace
from python_calamine import CalamineWorkbook

from judged.contest.campus import fill
from judged.contest.gradebook import Assignment, Grade, GradeBook, GradeRow, one_table, sheets
from judged.contest.grades import as_csv, as_workbook
from judged.contest.model import Member
from judged.errors import InputError


def student(login, number, one):
    return GradeRow(Member(login, login.title(), login, number, f"{login}@example.edu"), [one], one.mark or 0)


BOOK = GradeBook(
    "cs1",
    "CS 1",
    [Assignment("lab1", "Lab 1", 0, "200")],
    [
        student("aash", "0011", Grade(166.67, "500/3", late_ms=1000, closed=True)),
        student("bo", "0012", Grade(None, closed=True)),
        student("cy", "0013", Grade(None)),  # who still has time
    ],
)
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (77),Lab 11 (78),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,10.00,5.00,(read only)
"Ash, Änn",1,0011,aash,"A, ""early""\",{},4.50,=1+1
"Birch, Bo",2,0012,bo,A,{},EX,"two
lines"
"Cedar, Cy",3,0013,cy,A,,,
"Dale, Di",4,0014,di,A,3.00,,
"Student, Test",9,,,A,,,
"""
MOODLE = """"First name","Last name","ID number","Email address","Assignment: Lab 1 (Real)",\
"Assignment: Lab 1 (Percentage)","Assignment: Lab 1 (Feedback)","Last downloaded from this course"
Änn,Ash,,AAsh@example.edu,{},-,,1900000000
Bo,Birch,12,,{},-,,1900000000"""
BRIGHTSPACE = """OrgDefinedId,Lab 01 Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator
#0011,{},#
#0012,{},#
"""


def filled(tmp_path, content, book=BOOK, **named):
    (path := tmp_path / "export.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return fill(path, book, None, named)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
@pytest.mark.parametrize(
    ("export", "empty", "mark"), [(CANVAS, "", "8.33"), (MOODLE, "-", "166.67"), (BRIGHTSPACE, "", "16.67")]
)
def test_every_byte_but_the_marks_stays(tmp_path, encoding, separator, end, export, empty, mark):
    def saved(*marks):
        return export.format(*marks).replace(",", separator).replace("\n", end).encode(encoding)

    assert filled(tmp_path, saved(empty, empty))[0] == saved(mark, "0")
    assert filled(tmp_path, saved(mark, "0"))[0] == saved(mark, "0")


def test_the_full_marks_of_canvas_are_found_wherever_the_names_are(tmp_path):
    export = "SIS Login ID,Lab 1 (77),Student\n,10.00,    Points Possible\naash,{},Ash\n"
    assert filled(tmp_path, export.format(""))[0] == export.format("8.33").encode()


def test_whoever_is_not_matched_is_named(tmp_path):
    report = filled(tmp_path, CANVAS.format("7", ""))[1]
    assert (report.not_in_course, report.not_in_file) == (["Dale, Di 0014 di (line 8)"], [])
    assert [(one.heading, one.out_of, one.marks, one.replaced) for one in report.columns] == [
        ("Lab 1 (77)", 10, 2, 1)
    ]
    assert filled(tmp_path, MOODLE.format("-", "-"))[1].not_in_file == ["cy"]
    content, report = filled(tmp_path, "Username,Student ID,Lab 1\naash,0012,\nbo,,\n")
    assert content == b"Username,Student ID,Lab 1\naash,0012,\nbo,,0\n"
    assert report.not_in_course == ["0012 aash (line 2, fits several students)"]


def test_an_excuse_a_mark_on_paper_and_a_pending_one_are_left_and_named(tmp_path):
    content, report = filled(tmp_path, CANVAS.format("EX", "6"))
    assert content == CANVAS.format("EX", "6").encode()
    assert report.left_alone == [
        "aash in lab1 (it says EX)",
        "bo in lab1 (it says 6, but nothing was handed in)",
    ]
    waiting = replace(BOOK, rows=[student("aash", "", Grade(0, pending=True, closed=True))])
    assert filled(tmp_path, CANVAS.format("", ""), waiting)[1].left_alone == [
        "aash in lab1 (still being judged)"
    ]


def test_a_decimal_comma_is_kept(tmp_path):
    export = "Student;ID;SIS Login ID;Lab 1 (7)\n    Points Possible;;;10,00\nAsh;1;aash;{}\n"
    assert filled(tmp_path, export.format(""))[0] == export.format("8,33").encode()


def test_a_thousands_separator_or_a_list_of_groups_is_no_decimal_comma(tmp_path):
    export = 'Student,ID,SIS Login ID,Groups,Lab 1 (7)\nPoints Possible,,,,"1,000.00"\nAsh,1,aash,"1,2",{}\n'
    assert filled(tmp_path, export.format(""))[0] == export.format("833.33").encode()


def test_a_missing_column_is_added_as_each_system_wants_it(tmp_path):
    book = replace(BOOK, assignments=[Assignment("x", "=Sums, again", 0, "200")])
    assert filled(tmp_path, "Username,End-of-Line Indicator\n#aash,#\n", book)[0] == (
        b'Username,"\'=Sums, again Points Grade <Numeric MaxPoints:200>",'
        b"End-of-Line Indicator\n#aash,166.67,#\n"
    )
    book = replace(BOOK, assignments=[Assignment("x", "Sums", 0, "200")])
    content, report = filled(tmp_path, CANVAS.format("", ""), book)
    assert content.decode().splitlines()[:4:2] == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Sums,Lab 1 (77),Lab 11 (78),Current Score",
        "    Points Possible,,,,,200,10.00,5.00,(read only)",
    ]
    assert report.columns[0].added
    assert filled(tmp_path, content, book)[0] == content


def test_the_user_can_name_the_columns(tmp_path):
    assert (
        filled(tmp_path, "Kennung,Blatt\naash,\n", username="Kennung", lab1="Blatt")[0]
        == b"Kennung,Blatt\naash,166.67\n"
    )


@pytest.mark.parametrize(
    ("content", "named", "cause"),
    [
        ("Kennung,Blatt\naash,\n", {}, "Kennung, Blatt"),
        ("Username,Lab 1\nnobody,\n", {}, "none of its rows"),
        ("Username,Lab 1 (7),Lab 1 (8)\naash,,\n", {}, "each fit lab1"),
        ("Username,Lab 1\naash,\n", {"lab1": "Blatt"}, "no column is headed `Blatt`"),
        ("Username,Lab 1\naash,\n", {"lab2": "Lab 1"}, "lab2 is no assignment"),
        ('Username,Note,Lab 1\naash,"open,\nbo,,\n', {}, "line 2: is a quote"),
        (as_workbook({"Grades": [["username"]]}), {}, "export the grades as CSV"),
        (CANVAS.format("", "").replace("10.00", "ten"), {}, "is 'ten', and not a number"),
        ("", {}, "no column"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_filled_says_why(tmp_path, content, named, cause):
    with pytest.raises(InputError, match=cause):
        filled(tmp_path, content, **named)


def test_the_saved_grade_book_has_the_lateness_and_no_formula():
    book = replace(BOOK, rows=[replace(BOOK.rows[0], student=Member("007", "=cmd()", "a"))])
    assert as_csv(one_table(book)).decode().splitlines() == [
        "username,name,Lab 1,total,Lab 1 (hours late)",
        "007,'=cmd(),166.67,166.67,0.01",
    ]
    saved = CalamineWorkbook.from_filelike(io.BytesIO(as_workbook(sheets(book))))
    assert saved.get_sheet_by_name("Grades", load_merged_cells=False).to_python()[1] == [
        "007",
        "=cmd()",
        166.67,
        166.67,
    ]
    assert saved.get_sheet_by_name("Hours late", load_merged_cells=False).to_python()[1] == [
        "007",
        "=cmd()",
        0.01,
    ]
