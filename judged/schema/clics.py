"""What a tool sends to the CLICS Contest API. Properties that the judge has no use for are passed over."""

from msgspec import Struct


class ClicsQuery(Struct, frozen=True):
    strict: bool = False  # leave out the properties that CLICS does not have
    group_id: str | None = None  # of a scoreboard
    since_token: str | None = None  # the rest is for the event feed
    since_id: str | None = None  # as older versions resumed; always refused
    stream: bool = True  # go on after the present state


class ClicsFile(Struct, frozen=True):
    data: bytes  # a zip file
    mime: str | None = None


class ClicsSubmission(Struct, frozen=True, kw_only=True):
    problem_id: str
    language_id: str
    files: list[ClicsFile] = []
    entry_point: str | None = None
    team_id: str | None = None
    id: str | None = None  # these three are the judge's to choose
    time: str | None = None
    contest_time: str | None = None


class ClicsClarification(Struct, frozen=True, kw_only=True):
    text: str
    problem_id: str | None = None
    reply_to_id: str | None = None
    from_team_id: str | None = None
    to_team_ids: list[str] | None = None
    to_team_id: str | None = None  # as versions before 2026-01 have it
    to_group_ids: list[str] | None = None
    id: str | None = None  # these three are the judge's to choose
    time: str | None = None
    contest_time: str | None = None
