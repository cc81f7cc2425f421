"""The schema is the files of schema/ in order. `user_version` says how many of them a database has had."""

from contextlib import closing
from pathlib import Path

import apsw

from judged.contest.records import made_from_login
from judged.errors import InputError

STEPS = sorted(Path(__file__).with_name("schema").glob("*.sql"))
_APPLICATION_ID = int.from_bytes(b"JUDG")


def check(path: Path, name: str) -> None:
    """Refuses a file that is not ours, or is newer, without writing to it."""
    try:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            version, application = db.pragma("user_version"), db.pragma("application_id")
            empty = not db.execute("SELECT 1 FROM sqlite_schema").fetchall()
    except apsw.Error as error:
        raise InputError(f"{name} is not a readable judge database: {error}") from None
    if version > len(STEPS):
        raise InputError(
            f"{name} has schema {version}, newer than this judge's {len(STEPS)}; upgrade judge to use it"
        )
    if application != _APPLICATION_ID and not empty:
        raise InputError(f"{name} is another program's database")


def migrate(db: apsw.Connection) -> None:
    db.create_scalar_function("made_from_login", lambda *two: made_from_login(*map(str, two)), 2)
    with db:
        for number in range(db.pragma("user_version"), len(STEPS)):
            db.execute(STEPS[number].read_text()).fetchall()
            db.pragma("user_version", number + 1)
            db.pragma("application_id", _APPLICATION_ID)
