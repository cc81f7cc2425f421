"""Courses, and what staff do for single students."""

from typing import Annotated

from msgspec import Meta, Struct

from judged.contest.model import Member
from judged.schema.accounts import StaffMember
from judged.schema.teams import TeamImport

LONGEST_COMMENT = 4000


class CourseView(Struct, frozen=True):
    id: str
    name: str
    students: int
    assistants: list[StaffMember]
    assignments: list[str]  # ids, in the order of their deadlines


class CourseList(Struct, frozen=True):
    courses: list[CourseView]
    campus_sign_in: bool = False  # so students need no password


class NewCourse(Struct, frozen=True, forbid_unknown_fields=True):
    """A course with its class list. For one that exists, it adds and updates students."""

    students: TeamImport
    name: str | None = None


class StudentList(Struct, frozen=True):
    students: list[Member]


class Leavers(Struct, frozen=True, forbid_unknown_fields=True):
    students: Annotated[list[str], Meta(min_length=1)]  # logins, emails or student numbers


class Extension(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    students: list[str]  # as in `Leavers`, or teams
    extra_time: str | None = None  # in all, so that saying it twice gives no more
    end_time: str | None = None  # the other way to say it


class FinalMark(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    mark: str | float | None = None  # None: the submissions count again
    comment: Annotated[str, Meta(max_length=LONGEST_COMMENT)] = ""  # the student reads it
