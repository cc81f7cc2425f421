"""One module for each part of the site, with its table `ROUTES`."""

from collections.abc import Iterable
from typing import Annotated, Generic, NamedTuple, TypeVar

from msgspec import Meta, Struct

from judged.api.routing import Call
from judged.store import teams

T = TypeVar("T")


class Paged(Struct):
    page: Annotated[int, Meta(ge=1)] = 1


class Portion(NamedTuple, Generic[T]):
    rows: list[T]
    number: int
    is_last: bool


def portion(call: Call, rows: list[T], size: int) -> Portion[T]:
    """The page of a long list that the request asks for."""
    number = call.query(Paged).page
    return Portion(rows[(number - 1) * size : number * size], number, len(rows) <= number * size)


def team_names(call: Call, wanted: Iterable[tuple[str | None, str | None]]) -> dict[tuple[str, str], str]:
    """By the ids of a contest and of a team in it."""
    db = call.daemon.db.reader
    ids = {(contest, id) for contest, id in wanted if contest and id}
    return {key: team.name for key in ids if (team := teams.get(db, *key))}
