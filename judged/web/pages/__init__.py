"""One module for each part of the site, with its table `ROUTES`."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from judged.api.routing import Call
from judged.store import teams


class Paged(Struct):
    page: Annotated[int, Meta(ge=1)] = 1


def team_names(call: Call, wanted: Iterable[tuple[str | None, str | None]]) -> dict[tuple[str, str], str]:
    """By the ids of a contest and of a team in it."""
    db = call.daemon.db.reader
    ids = {(contest, id) for contest, id in wanted if contest and id}
    return {key: team.name for key in ids if (team := teams.get(db, *key))}
