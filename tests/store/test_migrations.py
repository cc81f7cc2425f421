import shutil
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from judged.contest.records import identifier
from judged.contest.standings import disguised
from judged.errors import InputError
from judged.store import accounts, clarifications, contests, migrations, rejudges, submissions, teams
from judged.store.database import connect
from judged.store.line import Line
from tests.store.filled import judge_next

KEPT = sorted(Path(__file__).with_name("schemas").glob("*.db"))


def schema(db):
    return set(db.execute("SELECT name, sql FROM sqlite_schema"))


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_a_kept_database_migrates_to_todays_schema_with_its_rows(kept, db, tmp_path):
    with closing(connect(Path(shutil.copy(kept, tmp_path)))) as old:
        assert schema(old) == schema(db), "a released step was edited; add a new one"
        assert old.pragma("user_version") == len(migrations.STEPS)
        assert submissions.result(old, submissions.get(old, 1)).judgement.verdict == "WA"
        assert submissions.work(old, 2).source.files == {"a.c": b"\xff"}
        assert contests.get(old, "final").problem("A").id == "sum"
        ada = accounts.of_session(old, b"a digest", 0)
        assert (ada.name, accounts.password(old, "ada").hash) == ("ada", "a hash")
        assert teams.of_account(old, "final", ada.id).name == "Red"
        assert clarifications.get(old, "final", 1).text == "Negative too?"
        line = Line(old)
        assert [judge_next(old, line), judge_next(old, line)] == [2, 1]
        assert rejudges.get(old, 1).changed == 1


@pytest.mark.parametrize(("start_ms", "pinned"), [(0, {}), (1 << 50, None)])
def test_old_pins_hold_no_job_and_an_old_reset_is_known_as_one(tmp_path, start_ms, pinned):
    path = Path(shutil.copy(Path(__file__).with_name("schemas") / "4.db", tmp_path))
    with closing(apsw.Connection(str(path))) as old:
        old.execute(
            """UPDATE contests SET toolchains = '{"c": "old"}', body = json_set(body, '$.start_ms', ?);
            UPDATE submissions SET state = 'held' WHERE id = 2;
            INSERT INTO admin_log VALUES (NULL, 0, 'root', 'set password', 'ada', NULL)""",
            (start_ms,),
        )
    with closing(connect(path)) as db:
        assert contests.toolchains(db, "final") == pinned and submissions.get(db, 2).state == "queued"
        assert accounts.password(db, "ada").origin == "set"


def test_a_step_that_fails_leaves_the_file_at_its_old_schema(db, tmp_path, monkeypatch):
    before = schema(db), db.pragma("user_version")
    (step := tmp_path / "next.sql").write_text("CREATE TABLE half (x); CREATE TABLE accounts (x);")
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, step])
    with pytest.raises(apsw.SQLError):
        connect(tmp_path / "judge.db")
    assert (schema(db), db.pragma("user_version")) == before


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 999", "newer than"),
        ("CREATE TABLE notes (x)", "another program's"),
        (None, "not a readable"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, statement, message):
    path = tmp_path / "judge.db"
    if statement:
        with closing(apsw.Connection(str(path))) as db:
            db.execute(statement)
    else:
        path.write_text("some notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        connect(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_old_teams_that_were_named_after_logins_are_known_as_such(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("schemas") / "4.db", tmp_path))
    with closing(apsw.Connection(str(path))) as old:
        old.execute(
            """INSERT INTO accounts (id, name, role) VALUES (50, 'Bo@x.edu', 'contestant');
            INSERT INTO teams VALUES ('final', ?1, 'Bo', '', 0, 0, 0, 0);
            INSERT INTO members (account, contest, team, name) VALUES (50, 'final', ?1, 'Bo')""",
            (identifier("Bo@x.edu"),) * 2,
        )
    with closing(connect(path)) as db:
        assert [disguised(team).id for team in teams.every(db, "final")] == ["_50", "red"]
