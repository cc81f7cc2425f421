"""Courses: a class list, its assistants, and the contests that are its assignments."""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace

from judged.contest.gradebook import Grade, GradeBook, grade, grade_book
from judged.contest.model import CLASS_LIST, Contest
from judged.contest.records import LONGEST_NAME, check_identifier
from judged.errors import InputError
from judged.schema.accounts import Account, StaffRole
from judged.schema.contests import ContestView
from judged.schema.courses import CourseView, Leavers, NewCourse, StudentList
from judged.schema.teams import ImportReport
from judged.services import classlists, permissions
from judged.services.accounts import account_named
from judged.services.events import Service
from judged.services.refusals import conflict, not_found
from judged.services.rosters import Rosters
from judged.services.scoreboards import Scoreboards
from judged.store import contests, courses, staff, teams
from judged.store.database import Connection


@dataclass
class Courses(Service):
    rosters: Rosters
    scoreboards: Scoreboards

    def listing(self, viewer: Account) -> list[CourseView]:
        """The courses that the viewer teaches."""
        db = self.db.reader
        return [
            _view(db, one) for one in self.db.recall(courses.every) if permissions.is_jury(viewer, one.id)
        ]

    def show(self, actor: Account, id: str) -> CourseView:
        return _view(self.db.reader, permissions.course_for(self.db.reader, actor, id, "see everything"))

    async def studied(
        self, viewer: Account, known: list[ContestView]
    ) -> list[tuple[str, list[tuple[ContestView, Grade]]]]:
        """Each of the viewer's courses by name, with their assignments among `known`, and their grades.

        What is open comes first, with the nearest deadline on top, and what is closed last, latest first.
        """

        def urgency(one: ContestView) -> tuple[int, int]:
            due = one.end_ms or 1 << 62
            return ("running", "upcoming", "ended").index(one.state), -due if one.state == "ended" else due

        theirs = sorted((one for one in known if one.course and one.my_team and not one.draft), key=urgency)
        work = [
            (
                one,
                await self.own_grade(viewer, one.id) if permissions.reaches(viewer, one.id) else Grade(None),
            )
            for one in theirs
        ]
        return [
            (course.name, own)
            for course in reversed(self.db.recall(courses.every))
            if (own := [pair for pair in work if pair[0].course == course.course])
        ]

    async def create(self, actor: Account, id: str, wanted: NewCourse) -> ImportReport:
        """Makes a course from a class list or, if it exists, adds and updates students. It removes none."""
        permissions.require(actor, "set up")
        check_identifier(id, "a course's id")
        if id.lower() == "none":
            raise InputError("`course: none` takes a contest out of its course, so choose another id")
        if wanted.name is not None and not 0 < len(wanted.name.strip()) <= LONGEST_NAME:
            raise InputError(f"a course's name has 1 to {LONGEST_NAME} characters")

        def course(db: Connection) -> Contest:
            found = courses.get(db, id) or Contest(id=CLASS_LIST + id, name=id, duration_ms=0, course=id)
            return replace(found, name=(wanted.name or found.name).strip())

        return await self.rosters.import_into(course, actor, wanted.students)

    async def drop(self, actor: Account, id: str, wanted: Leavers) -> StudentList:
        """Takes students off the class list and out of every assignment. What they handed in is kept."""

        def write(db: Connection) -> StudentList:
            course = permissions.course_for(db, actor, id, "set up")
            gone = []
            for name in wanted.students:
                if len(found := teams.members_known_as(db, course.id, name)) != 1:
                    raise InputError(f"{name} fits {len(found) or 'no'} students of {course.course}")
                gone += found
            accounts = [account_named(db, student.username).id for student in gone]
            for contest in course, *courses.assignments(db, course.course):
                for account in accounts:
                    classlists.leave(db, contest, account)
                self.events.emit(db, "contest", contest.id)
            self.events.audit(db, actor, "drop students", ", ".join(one.username for one in gone), course.id)
            return StudentList(gone)

        return await self.db.write(write, heavy=True)

    async def appoint(self, actor: Account, id: str, name: str, role: StaffRole | None) -> CourseView:
        """Gives an account a role in the course and in all its assignments or, with None, takes it away."""

        def write(db: Connection) -> CourseView:
            course, account = permissions.course_for(db, actor, id, "set up"), account_named(db, name)
            if role and teams.of_account(db, course.id, account.id):
                raise conflict(f"{account.name} is a student of {course.course}, so cannot be of its staff")
            for contest in course, *courses.assignments(db, course.course):
                staff.appoint(db, contest.id, account.id, role)
            self.events.emit(db, "account", account=account.id)
            self.events.audit(db, actor, "set staff", f"{account.name}: {role or 'removed'}", course.id)
            return _view(db, course)

        return await self.db.write(write)

    async def delete(self, actor: Account, id: str) -> CourseView:
        """Deletes a course that has no assignments. The accounts stay."""

        def write(db: Connection) -> CourseView:
            course = permissions.course_for(db, actor, id, "set up")
            if (view := _view(db, course)).assignments:
                raise conflict(f"delete the assignments of {view.id} first: {', '.join(view.assignments)}")
            contests.delete(db, course.id)
            self.events.emit(db, "contest", course.id)
            self.events.audit(db, actor, "delete course", "", course.id)
            return view

        return await self.db.write(write, heavy=True)

    async def grade_book(self, actor: Account, id: str) -> GradeBook:
        """Every student's marks, from the standings that are in memory, and never from outdated ones."""
        course = permissions.course_for(self.db.reader, actor, id, "see everything")
        listed = [one for one in courses.assignments(self.db.reader, course.course) if not one.draft]
        standings = await asyncio.gather(
            *(self.scoreboards.live(one).current(patiently=True) for one in listed)
        )
        boards, now = [(one.contest, one.jury.rows.copy()) for one in standings], self.clock()

        def read(db: Connection) -> GradeBook:
            columns = [(contest, rows, courses.teams_by_username(db, contest.id)) for contest, rows in boards]
            return grade_book(course, teams.members(db, course.id), columns, now)

        return await self.db.read(read)

    async def own_grade(self, viewer: Account, id: str) -> Grade:
        contest = permissions.contest_for(self.db.reader, viewer, id)
        if (team := self.db.recall(teams.of_account, contest.id, viewer.id)) is None:
            raise not_found(f"mark of yours in {contest.id}")
        standings = await self.scoreboards.live(contest).current()
        return grade(standings.contest, standings.jury.rows.get(team.id), self.clock())

    def warm_up(self) -> None:
        """Has the standings built of each course that is not over, so that its grade book opens at once."""
        every = [one for one in contests.every(self.db.reader) if one.course and not one.draft]
        recent = self.clock() - 60 * 86_400_000
        current = {one.course for one in every if (one.deadline_ms() or 0) > recent}
        for contest in every:
            if contest.course in current:
                self.scoreboards.live(contest)


def _view(db: Connection, course: Contest) -> CourseView:
    assignments = [contest.id for contest in courses.assignments(db, course.course)]
    students = len(courses.teams_by_account(db, course.id))
    return CourseView(course.course, course.name, students, staff.every(db, course.id), assignments)
