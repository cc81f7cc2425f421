"""The endpoints for courses, and for what is particular to one student in a contest."""

from judged.contest.gradebook import Grade, GradeBook
from judged.contest.model import Team
from judged.http.calls import Call, Routes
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
from judged.schema.teams import ImportReport, TeamList, TeamView

route = Routes()


@route("GET /v1/courses")
async def listing(call: Call) -> CourseList:
    return CourseList(call.services.courses.listing(call.account), call.services.accounts.campus_sign_in)


@route("GET /v1/courses/{id}")
async def show(call: Call) -> CourseView:
    return call.services.courses.show(call.account, call.part())


@route("PUT /v1/courses/{id}")
async def create(call: Call) -> ImportReport:
    return await call.services.courses.create(call.account, call.part(), await call.body(NewCourse))


@route("DELETE /v1/courses/{id}")
async def delete(call: Call) -> CourseView:
    return await call.services.courses.delete(call.account, call.part())


@route("POST /v1/courses/{id}/drop")
async def drop(call: Call) -> StudentList:
    return await call.services.courses.drop(call.account, call.part(), await call.body(Leavers))


@route("PUT /v1/courses/{id}/staff/{name}")
async def appoint(call: Call) -> CourseView:
    return await call.services.courses.appoint(call.account, call.part(), call.part("name"), "jury")


@route("DELETE /v1/courses/{id}/staff/{name}")
async def dismiss(call: Call) -> CourseView:
    return await call.services.courses.appoint(call.account, call.part(), call.part("name"), None)


@route("GET /v1/courses/{id}/grades")
async def grades(call: Call) -> GradeBook:
    return await call.services.courses.grade_book(call.account, call.part())


@route("GET /v1/contests/{id}/grade")
async def own_grade(call: Call) -> Grade:
    return await call.services.courses.own_grade(call.account, call.part())


@route("POST /v1/contests/{id}/start")
async def start(call: Call) -> ContestView:
    await call.services.students.start(call.account, call.part())
    return call.services.contests.show(call.account, call.part())


@route("POST /v1/contests/{id}/extensions")
async def extend(call: Call) -> TeamList:
    extended = await call.services.students.extend(call.account, call.part(), await call.body(Extension))
    return TeamList([TeamView(team, []) for team in extended])


@route("PUT /v1/contests/{id}/marks/{team}")
async def mark(call: Call) -> Team:
    wanted = await call.body(FinalMark)
    return await call.services.students.mark(call.account, call.part(), call.part("team"), wanted)
