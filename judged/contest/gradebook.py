"""A course's grade book: a row for each student on its class list, and a column for each assignment."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from judged import words
from judged.contest import rules
from judged.contest.grades import Table
from judged.contest.model import Contest, Member
from judged.contest.rules import Exact, points
from judged.contest.standings import BoardRow

_HOUR = 3_600_000


class Grade(Struct, frozen=True, gc=False, omit_defaults=True):
    """One student's result in one assignment."""

    mark: float | None  # None: they have handed nothing in
    exact_mark: str = "0"  # as `fractions.Fraction` reads it
    late_ms: int = 0  # how long after their own deadline the last submission that counts came
    extra_ms: int = 0  # their extension
    final: bool = False  # staff have set the mark
    comment: str = ""
    pending: bool = False  # a submission that may change the mark is still being judged
    closed: bool = False  # they can hand nothing more in


class Assignment(Struct, frozen=True):
    id: str
    name: str
    due_ms: int | None
    out_of: str | None  # exact; None: a problem has no full score


class GradeRow(Struct, frozen=True):
    student: Member
    grades: list[Grade]  # in the order of `GradeBook.assignments`
    total: float


class GradeBook(Struct, frozen=True):
    course: str
    name: str
    assignments: list[Assignment]
    rows: list[GradeRow]


def grade(contest: Contest, row: BoardRow | None, now_ms: int) -> Grade:
    """The grade for a row of the jury's board. A disqualified team gets 0, unless it has a final mark."""
    if row is None:
        return Grade(None)
    team = row.team
    final = team.final_mark is not None
    late_ms, tried, pending = 0, final or team.disqualified, False
    for cell in row.cells:
        if cell is not rules.UNTRIED:
            late_ms, tried, pending = max(late_ms, cell.late_ms), True, pending or cell.pending > 0
    mark = _mark(row)
    return Grade(
        points(mark) if tried else None,
        str(mark),
        late_ms,
        team.extra_ms,
        final,
        team.comment if final else "Disqualified" * team.disqualified,
        pending and not final,
        contest.phase(now_ms, team) == "ended",
    )


def _mark(row: BoardRow) -> Exact:
    return 0 if row.team.disqualified and row.team.final_mark is None else row.total.score


def out_of(contest: Contest) -> Exact | None:
    """An assignment's full mark. Under ICPC rules that is a point for each problem."""
    if contest.scoring == "icpc":
        return len(contest.problems)
    fulls = [full for problem in contest.problems if (full := rules.full_score(problem)) is not None]
    return sum(fulls) if len(fulls) == len(contest.problems) else None


def spelled(mark: Exact | str) -> str:
    """An exact mark as it is shown."""
    return words.points(points(rules.exact(str(mark))))


def grade_book(
    course: Contest,
    students: Sequence[Member],
    columns: Sequence[tuple[Contest, Mapping[str, BoardRow], Mapping[str, str]]],
    now_ms: int,
) -> GradeBook:
    """`columns` has each assignment, the rows of its jury's board, and each student's team by username."""
    assignments = []
    for contest, _, _ in columns:
        most = None if (full := out_of(contest)) is None else str(full)
        assignments.append(Assignment(contest.id, contest.name, contest.deadline_ms(), most))
    rows = []
    for student in students:
        own = [(contest, board.get(teams.get(student.username, ""))) for contest, board, teams in columns]
        total = sum(_mark(row) for _, row in own if row)
        rows.append(GradeRow(student, [grade(contest, row, now_ms) for contest, row in own], points(total)))
    return GradeBook(course.course, course.name, assignments, rows)


def sheets(book: GradeBook) -> dict[str, Table]:
    """The grade book as tables of one shape, by their names: the marks, the lateness and the comments."""
    people = ["username", "name", "student_number", "email", "section"]
    known = [key for key in people if any(getattr(row.student, key) for row in book.rows)] or people[:1]
    headings: list[str | float | None] = [*known, *_headings(book)]
    marks, late, comments = [[*headings, "total"]], [headings], [headings]
    for row in book.rows:
        who = [getattr(row.student, key) for key in known]
        marks.append([*who, *(one.mark for one in row.grades), row.total])
        late.append([*who, *(hours_late(one) or None for one in row.grades)])
        comments.append([*who, *(one.comment or None for one in row.grades)])
    return {"Grades": marks, "Hours late": late, "Comments": comments}


def one_table(book: GradeBook) -> Table:
    """The marks with the lateness beside them, for a CSV file."""
    marks, late, _ = sheets(book).values()
    late[0] = [f"{heading} (hours late)" for heading in late[0]]
    start = len(late[0]) - len(book.assignments)
    return [left + right[start:] for left, right in zip(marks, late, strict=True)]


def hours_late(one: Grade) -> float:
    """Rounded up to a hundredth, so that a second late does not read as on time."""
    return -(-one.late_ms * 100 // _HOUR) / 100


def _headings(book: GradeBook) -> Iterator[str]:
    names = [one.name for one in book.assignments]
    return (one.name if names.count(one.name) == 1 else f"{one.name} ({one.id})" for one in book.assignments)
