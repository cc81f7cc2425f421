"""`python -m tests.store.schemas` keeps a small database of today's schema here. Run it for each release."""

import tempfile
from pathlib import Path

from judged.contest.model import Clarification, Contest, ContestProblem, Member, Team
from judged.store import accounts, clarifications, contests, events, migrations, teams, versions
from judged.store.database import connect
from judged.store.line import Line
from tests.store.filled import add, judge_next, start

with tempfile.TemporaryDirectory() as folder:
    db = connect(Path(folder, "judge.db"))
    line = Line(db)
    add(db, lane="contest", contest="final", team="red")
    judge_next(db, line, "WA")
    add(db)
    ada = accounts.find(db, "name", "ada")
    events.log(db, events.LogEntry(0, "root", "add user", "ada"))
    versions.set_folder(db, Path("/problems/sum"), versions.Folder("sum", "stamp"))
    start(db, ids=(1,))

    problems = (ContestProblem(id="sum", label="A"),)
    contests.save(db, Contest(id="final", name="Final", start_ms=0, duration_ms=1000, problems=problems))
    teams.save(db, "final", [Team("red", "Red")])
    teams.enrol(db, "final", ada, Team("red", "Red"), Member("ada", "Ada", "red"))
    clarifications.add(
        db, "final", Clarification(id=0, kind="question", time_ms=0, team_id="red", text="Negative too?")
    )
    accounts.set_password(db, ada, accounts.StoredPassword("a hash"))
    accounts.add_session(db, b"a digest", ada, 1)

    kept = Path(__file__).with_name(f"{len(migrations.STEPS)}.db")
    kept.unlink(missing_ok=True)
    db.pragma("page_size", 512)
    db.execute("VACUUM INTO ?", (str(kept),))
    db.close()
