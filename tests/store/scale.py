"""What the queue's operations cost on a large database."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from judged.judging.results import Judgement
from judged.store import queue, submissions
from judged.store.database import connect
from judged.store.line import Line
from judged.store.submissions import SubmissionFilter
from tests.store.filled import claim, publish

_FILL = """
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :users)
    INSERT INTO accounts (name, role) SELECT 'user' || i, 'contestant' FROM n;
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :stored + :queued)
    INSERT INTO submissions (account, problem, version, language, mode, lane, owner, created_ms,
        queued_ms, state)
    SELECT i % :users + 1, 'sum', 1, 'c', 'submit', 'practice', 'user' || (i % :users), i, i,
        iif(i > :stored, 'queued', 'done') FROM n;
    INSERT INTO judgements SELECT id, 1, 1, '', 'AC', NULL, NULL, 0, x''
    FROM submissions WHERE state = 'done';
"""


def store_costs(stored, queued):
    """Median microseconds, without the wait for the disk, which does not depend on the size."""
    users = stored // 100
    with tempfile.TemporaryDirectory() as folder, closing(connect(Path(folder, "judge.db"))) as db:
        db.pragma("synchronous", "off")
        publish(db)
        db.execute(_FILL, {"users": users, "stored": stored, "queued": queued})
        line, times = Line(db), {}

        def timed(name, action, *arguments):
            start = time.perf_counter()
            result = action(*arguments)
            times.setdefault(name, []).append((time.perf_counter() - start) * 1e6)
            return result

        for number in range(300):
            assert timed("Queue position", line.position, stored + queued - number)
            assert (
                len(
                    timed(
                        "History page",
                        submissions.page,
                        db,
                        SubmissionFilter(account=number % users + 1),
                        None,
                        50,
                    )
                )
                == 50
            )
            queue.finish(db, timed("Claim", claim, db, line), Judgement(verdict="AC"), 0)
        return {name: statistics.median(values) for name, values in times.items()}
