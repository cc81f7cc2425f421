"""`judge course`: a class list, its assistants, and the marks of its assignments."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from judge.client import connect, url
from judge.files import saving
from judge.jury import teams
from judge.options import AsOption, JsonFlag, SocketOption
from judge.terminal import print_json, text
from judge.views import course as views
from judge.views import slips
from judged.contest.campus import fill
from judged.contest.gradebook import GradeBook, one_table, sheets
from judged.contest.grades import as_csv, as_workbook
from judged.contest.model import Team
from judged.contest.roster import one_student, read_roster
from judged.errors import InputError
from judged.schema.contests import ContestView
from judged.schema.courses import (
    CourseList,
    CourseView,
    Extension,
    FinalMark,
    Leavers,
    NewCourse,
    StudentList,
)
from judged.schema.teams import ImportReport, TeamImport, TeamList
from judged.words import counted

CourseId = Annotated[str, typer.Argument(metavar="ID", help="The course, such as cs1.")]
AssignmentId = Annotated[str, typer.Argument(metavar="ASSIGNMENT", help="The contest's id.")]
_STUDENT = "A login, an email or a student number"
StudentNames = Annotated[list[str], typer.Argument(metavar="STUDENT...", help=f"{_STUDENT} for each.")]
PasswordsOption = Annotated[
    Literal["missing", "all", "none"] | None,
    typer.Option(
        case_sensitive=False, help="Whose passwords to generate: missing ones, or none with campus sign-in."
    ),
]
_EARLIER_GRADES = rb"\A(\xef\xbb\xbf)?username,.*\(hours late\)\r|xl/worksheets/sheet3\.xml"


def create(
    course: CourseId,
    file: Annotated[Path, typer.Argument(metavar="LIST", help="The class list: CSV, .xlsx or .ods.")],
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What the course is called.")] = None,
    dry_run: teams.DryRunFlag = False,
    link_unix_users: teams.LinkFlag = False,
    encoding: teams.EncodingOption = None,
    column: teams.ColumnOption = None,
    passwords: PasswordsOption = None,
    sheet: slips.SheetOption = None,
    address: slips.AddressOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Make a course from its class list. Run it again with a newer list to add whoever has joined."""
    roster, client = read_roster(file, encoding, teams.named_columns(column)), connect(socket, as_user)
    known = client.get(CourseList, url("courses"))
    wanted = TeamImport(
        roster=roster,
        dry_run=dry_run,
        link_unix_users=link_unix_users,
        passwords=passwords or _usual_passwords(known),
        will_confirm=True,
    )
    before = next((one for one in known.courses if one.id.lower() == course.lower()), None)

    send = partial(client.call, ImportReport, "PUT", url("courses", course), NewCourse(wanted, name))
    title = name or (before.name if before else course)
    noun = "team" if len(roster.teams) < sum(bool(login.team_id) for login in roster.logins) else "student"
    address = address or client.address
    teams.confirm_saved(
        client, teams.import_with_slips(send, wanted, course, title, sheet, address, json, noun)
    )
    if not (json or dry_run or before):
        print(f"`course: {course}` in a contest.yaml makes that contest one of its assignments.")


def _usual_passwords(known: CourseList) -> Literal["missing", "none"]:
    return "none" if known.campus_sign_in else "missing"


def enrol(
    course: CourseId,
    username: Annotated[str, typer.Argument(help="The login; an account is made if there is none.")],
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The student's name.")] = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Their email.")] = None,
    number: Annotated[str | None, typer.Option(metavar="TEXT", help="Their student number.")] = None,
    section: Annotated[str | None, typer.Option(metavar="TEXT", help="Their section.")] = None,
    link_unix_users: teams.LinkFlag = False,
    passwords: PasswordsOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Add one student to the class list, and so to every assignment, and show any new password."""
    client = connect(socket, as_user)
    shown = client.get(GradeBook, url("courses", course, "grades"))  # so a mistyped id makes no new course
    # One who is on the list already gets the new details, and keeps their team.
    team = next(
        (r.student.team_id for r in shown.rows if r.student.username.lower() == username.lower()), None
    )
    roster = one_student(
        username=username, name=name, email=email, student_number=number, section=section, team_id=team
    )
    passwords = passwords or _usual_passwords(client.get(CourseList, url("courses")))
    wanted = TeamImport(
        roster=roster, link_unix_users=link_unix_users, passwords=passwords, will_confirm=True
    )
    imported = client.call(ImportReport, "PUT", url("courses", shown.course), NewCourse(wanted))
    if json:
        print_json(imported)
    else:
        print(*views.enrolled_lines(shown.course, imported), sep="\n", flush=True)
    teams.confirm_saved(client, imported)


def drop(
    course: CourseId,
    students: StudentNames,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Take students off the class list. Their work is kept, and counts again if they come back."""
    gone = connect(socket, as_user).call(
        StudentList, "POST", url("courses", course, "drop"), Leavers(students)
    )
    names = ", ".join(student.username for student in gone.students)
    return print_json(gone) if json else print(f"Took {text(names)} off the class list.")


def staff(
    course: CourseId,
    add: Annotated[
        list[str] | None, typer.Option("--add", metavar="USER", help="Make this account an assistant.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option("--remove", metavar="USER", help="Take this account off the staff.")
    ] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """List or change the assistants, who are the jury of this course alone."""
    client = connect(socket, as_user)
    for method, names in ("PUT", add), ("DELETE", remove):
        for name in names or ():
            client.call(CourseView, method, url("courses", course, "staff", name))
    shown = client.get(CourseView, url("courses", course))
    listed = ", ".join(member.name for member in shown.assistants) or "none; --add USER adds one"
    return print_json(shown) if json else print(f"Assistants of {shown.id}: {text(listed)}")


def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the courses that you teach."""
    listing = connect(socket, as_user).get(CourseList, url("courses"))
    return print_json(listing) if json else print(views.course_table(listing.courses))


def extend(
    assignment: AssignmentId,
    students: StudentNames,
    by: Annotated[
        str | None, typer.Option(metavar="SPAN", help="In all, past the usual deadline; 0 takes it back.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Their new deadline.")] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Give students an extension. Their late work then counts from their own deadline."""
    if (by is None) == (until is None):
        raise InputError("give either --by, such as --by 2d, or --until")
    client, wanted = connect(socket, as_user), Extension(students=students, extra_time=by, end_time=until)
    extended = client.call(TeamList, "POST", url("contests", assignment, "extensions"), wanted)
    if json:
        return print_json(extended)
    contest = client.get(ContestView, url("contests", assignment))
    return print(*(views.extension_line(one.team, contest) for one in extended.teams), sep="\n")


def mark(
    assignment: AssignmentId,
    student: Annotated[str, typer.Argument(help=f"{_STUDENT}.")],
    points: Annotated[str | None, typer.Argument(metavar="[MARK]", help="For the whole assignment.")] = None,
    comment: Annotated[str, typer.Option(metavar="TEXT", help="For the student.", show_default=False)] = "",
    clear: Annotated[bool, typer.Option("--clear", help="Let the submissions count again.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Set a student's final mark, which no submission or rejudge changes."""
    if (points is None) != clear:
        raise InputError("give either a mark or --clear")
    client, wanted = connect(socket, as_user), FinalMark(mark=points, comment=comment)
    team = client.call(Team, "PUT", url("contests", assignment, "marks", student), wanted)
    if json:
        return print_json(team)
    return print(views.mark_line(team, client.get(ContestView, url("contests", assignment))))


def grades(
    course: CourseId,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A .xlsx or .csv file; with --into, its copy."),
    ] = None,
    into: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Fill the marks into this export of Canvas, Moodle or Brightspace."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=HEADING", help="With --into: an assignment's column. Can be repeated."),
    ] = None,
    encoding: teams.EncodingOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show the grade book, save it, or fill it into a campus system's export."""
    if not into and (column or encoding):
        raise InputError("--column and --encoding go with --into")
    if output and not into and output.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{output} must end in .xlsx or .csv")
    book = connect(socket, as_user).get(GradeBook, url("courses", course, "grades"))
    if into:
        content, report = fill(into, book, encoding, teams.named_columns(column))
        with saving(output or into.resolve(), None if output and output != into else b"") as file:
            file.write(content)
        return print_json(report) if json else print(*views.filled_lines(report, output or into), sep="\n")
    if output:
        with saving(output, _EARLIER_GRADES) as file:
            file.write(
                as_csv(one_table(book)) if output.suffix.lower() == ".csv" else as_workbook(sheets(book))
            )
    if json:
        return print_json(book)
    size = f"{counted(len(book.rows), 'student')} and {counted(len(book.assignments), 'assignment')}"
    return print(f"Wrote the marks of {size} to {text(output)}." if output else views.grade_table(book))


def delete(
    course: CourseId, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Delete a course that has no assignments left. The accounts stay."""
    deleted = connect(socket, as_user).call(CourseView, "DELETE", url("courses", course))
    return print_json(deleted) if json else print(f"Deleted {deleted.id} and its class list.")


app = typer.Typer(help="Run a course: its class list, late work and grade book.", no_args_is_help=True)
_COMMANDS: tuple[Callable[..., None], ...] = create, enrol, drop, staff, list_, extend, mark, grades, delete
for command in _COMMANDS:
    app.command(command.__name__.strip("_"))(command)
