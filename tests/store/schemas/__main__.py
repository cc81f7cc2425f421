"""`python -m tests.store.schemas` keeps a small database of today's schema here. Run it for each release."""

import tempfile
from pathlib import Path

from judged.store import migrations
from judged.store.database import connect
from judged.store.line import Line
from tests.store.filled import add, judge_next

with tempfile.TemporaryDirectory() as folder:
    db = connect(Path(folder, "judge.db"))
    line = Line(db)
    add(db), add(db)
    judge_next(db, line, "WA")
    kept = Path(__file__).with_name(f"{len(migrations.STEPS)}.db")
    kept.unlink(missing_ok=True)
    db.pragma("page_size", 512)
    db.execute("VACUUM INTO ?", (str(kept),))
    db.close()
