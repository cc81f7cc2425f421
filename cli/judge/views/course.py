"""Courses and their marks as lines of text."""

from collections.abc import Iterator
from pathlib import Path

from judge.terminal import table, text
from judged.contest.campus import FillReport
from judged.contest.gradebook import Grade, GradeBook, out_of, spelled
from judged.contest.model import Team
from judged.contest.times import spoken_moment, spoken_span
from judged.schema.contests import ContestView
from judged.schema.courses import CourseView
from judged.schema.teams import ImportReport
from judged.words import counted, points


def course_table(courses: list[CourseView]) -> str:
    rows = [(one.id, text(one.name), f"{one.students:,}", " ".join(one.assignments)) for one in courses]
    return (
        table(("Course", "Name", "Students", "Assignments"), rows, right={2}) if rows else "No courses yet."
    )


def enrolled_lines(course: str, imported: ImportReport) -> Iterator[str]:
    (login,) = imported.logins
    password = f"the password {login.password}" if login.password else "no new password"
    yield f"{text(login.username)} is in {course} and all its assignments, with {password}"
    yield from map(text, imported.notes)


def extension_line(team: Team, contest: ContestView) -> str:
    line, due = f"{text(team.name)}: {spoken_span(team.extra_ms)} extra", contest.deadline_ms(team)
    if due is None or (contest.allowed_ms and contest.opened_at(team) is None):
        return line
    return f"{line}, due {spoken_moment(due)}" + ", which is past" * (due <= contest.now_ms)


def mark_line(team: Team, contest: ContestView) -> str:
    if team.final_mark is None:
        return f"{text(team.name)} has no final mark in {contest.id}, so the submissions count."
    full = f" of {spelled(most)}" if (most := out_of(contest)) else ""
    return f"{text(team.name)} has the final mark {spelled(team.final_mark)}{full} in {contest.id}."


def grade_table(book: GradeBook) -> str:
    fulls = (one.id + (f" /{spelled(one.out_of)}" if one.out_of else "") for one in book.assignments)
    rows = [
        (text(row.student.username), text(row.student.name), *map(_cell, row.grades), points(row.total))
        for row in book.rows
    ]
    return table(("Student", "Name", *fulls, "Total"), rows) if rows else "The class list is empty."


def _cell(one: Grade) -> str:
    notes = (
        "final"
        if one.final
        else "pending"
        if one.pending
        else f"{spoken_span(one.late_ms, rough=True)} late" * bool(one.late_ms)
    )
    return "-" if one.mark is None else points(one.mark) + f" ({notes})" * bool(notes)


def filled_lines(report: FillReport, path: Path) -> Iterator[str]:
    for one in report.columns:
        where = f"{'the new column ' * one.added}`{text(one.heading)}`"
        full = f", out of {points(one.out_of)}" if one.out_of else ""
        replaced = f"; {one.replaced:,} replaced a different mark" * bool(one.replaced)
        yield f"{one.assignment}: {counted(one.marks, 'mark')} in {where}{full}{replaced}"
    remarks = {
        "In the file, but not matched with a student": report.not_in_course,
        "In the course, but not in the file": report.not_in_file,
        "Left as it was": report.left_alone,
    }
    yield from (f"{remark}: {text('; '.join(names))}" for remark, names in remarks.items() if names)
    yield f"Wrote {text(path)}, which is ready to upload."
