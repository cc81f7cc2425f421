"""A course's grade book, with the forms for extensions and final marks, and the start of a student's time."""

import asyncio
import re

from aiohttp import web
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from judged.contest.gradebook import Assignment, Grade, GradeRow, sheets
from judged.contest.grades import as_workbook
from judged.contest.times import spoken_span
from judged.http.calls import DOWNLOAD, Call, Routes
from judged.http.forms import FORM
from judged.schema.courses import Extension, FinalMark
from judged.web.html import done, list_page, page, path, redirect
from judged.words import counted, points

route = Routes()
_STUDENTS = 200  # to a page


class StudentSearch(Struct):
    student: str = ""
    section: str = ""


@route("GET /courses/{id}")
async def grade_book(call: Call) -> web.Response:
    book, query = await call.services.courses.grade_book(call.account, call.part()), call.query(StudentSearch)
    typed = query.student.strip().casefold()
    found = [
        row
        for row in book.rows
        if query.section in ("", (one := row.student).section)
        if typed in f"{one.username}\n{one.name}\n{one.email}\n{one.student_number}".casefold()
    ]
    return page(
        call,
        "grades",
        book=book,
        shown=list_page(call, found, _STUDENTS),
        query=query,
        sections=sorted({row.student.section for row in book.rows} - {""}),
        cells=lambda row: _cells(row, book.assignments),
    )


def _cells(row: GradeRow, assignments: list[Assignment]) -> Markup:
    """A student's marks, each a link to what they handed in. A template would take several times as long."""
    theirs, cells = path("jury", "submissions", team=row.student.username), []
    for one, assignment in zip(row.grades, assignments, strict=True):
        # Nothing here needs escaping: ids are plain, the login is quoted, and the rest are our own words.
        mark = "–" if one.mark is None else points(one.mark)  # noqa: RUF001
        kind = "final" if one.final else "waiting" if one.pending else "late" if one.late_ms else ""
        link = f'<a href="{theirs}&amp;contest_id={assignment.id}">{mark}</a>'
        said = Markup(' title="{}"').format(one.comment) if one.comment else ""
        cells.append(
            f'<td class="{kind}"{said}>{link}{"".join(f"<small>{x}</small>" for x in _notes(one))}</td>'
        )
    return Markup("".join(cells))


def _notes(one: Grade) -> list[str]:
    notes = ["final"] * one.final + ["pending"] * one.pending
    notes += [f"{spoken_span(one.late_ms, rough=True)} late"] if one.late_ms else []
    return notes + ([f"+{spoken_span(one.extra_ms, rough=True)}"] if one.extra_ms else [])


@route("GET /courses/{id}/grades.xlsx")
async def workbook(call: Call) -> web.Response:
    book = await call.services.courses.grade_book(call.account, call.part())
    named = {"Content-Disposition": f'attachment; filename="{book.course}-grades.xlsx"'}
    return web.Response(
        body=await asyncio.to_thread(lambda: as_workbook(sheets(book))), headers=DOWNLOAD | named
    )


@route("POST /extensions")
async def extend(call: Call) -> web.Response:
    form = call.request[FORM]
    students = re.findall(r"[^\s,;]+", form.text("students"))
    wanted = Extension(students=students, extra_time=form.text("extra_time") or None)
    extended = await call.services.students.extend(call.account, form.text("assignment"), wanted)
    return done(
        call, f"{counted(len(extended), 'deadline')} moved, to {spoken_span(extended[0].extra_ms)} extra."
    )


@route("POST /marks")
async def mark(call: Call) -> web.Response:
    form = call.request[FORM]
    wanted = (
        FinalMark()
        if form.text("clear")
        else replace(form.read(FinalMark, "comment"), mark=form.text("mark"))
    )
    student = form.text("student").strip()
    team = await call.services.students.mark(call.account, form.text("assignment"), student, wanted)
    return done(call, f"{team.name} has {'no' if team.final_mark is None else 'a'} final mark now.")


@route("POST /contests/{id}/start")
async def start(call: Call) -> web.Response:
    await call.services.students.start(call.account, call.part())
    return redirect(path("contests", call.part()))
