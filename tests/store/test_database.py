import asyncio

import apsw
import pytest

from judged.store import versions
from judged.store.database import Database, StorageError
from judged.store.line import Line
from tests.store.filled import add, judge_next


def with_database(test):
    def run(tmp_path):
        async def main():
            database = Database(tmp_path / "judge.db")
            line = Line(database.writer)
            database.on_rollback.append(line.rebuild)
            try:
                await test(database, line)
            finally:
                await database.close()

        asyncio.run(main())

    return run


def stored(database):
    return database.reader.execute("SELECT count(*) FROM submissions").get


@with_database
async def test_writes_that_arrive_together_share_one_synced_commit(database, line):
    commits = []
    database.writer.set_commit_hook(lambda: bool(commits.append(stored(database))))
    assert await asyncio.gather(*(database.write(add) for _ in range(100))) == list(range(1, 101))
    assert commits == [0] and stored(database) == 100
    assert (database.writer.pragma("journal_mode"), database.writer.pragma("synchronous")) == ("wal", 2)


@with_database
async def test_a_write_that_raises_leaves_no_trace_and_spares_its_batch(database, line):
    def regret(db):
        add(db)
        raise KeyError

    writes = (
        database.write(add),
        database.write(regret),
        database.write(regret, heavy=True),
        database.write(add),
    )
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [int, KeyError, KeyError, int]
    assert stored(database) == line.depth("practice") == 2


@with_database
async def test_on_a_full_disk_nothing_of_the_batch_is_acknowledged(database, line):
    await database.write(add)
    database.writer.pragma("max_page_count", database.writer.pragma("page_count"))
    outcomes = await asyncio.gather(*(database.write(add) for _ in range(500)), return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {StorageError}
    assert stored(database) == line.depth("practice") == 1
    database.writer.pragma("max_page_count", 1 << 30)
    assert await database.write(add) == 2


def test_a_judgement_cannot_be_changed_or_repeated(db, line):
    add(db)
    judge_next(db, line)
    for statement in (
        "UPDATE judgements SET verdict = 'WA'",
        "INSERT INTO judgements SELECT * FROM judgements",
    ):
        with pytest.raises(apsw.ConstraintError):
            db.execute(statement)


@with_database
async def test_a_recalled_answer_is_fresh_as_soon_as_a_write_is_done(database, line):
    assert database.recall(versions.current, "sum") is None
    written = database.write(add)
    await asyncio.sleep(0)
    database.recall(versions.current, "sum")  # while the commit is under way
    await written
    assert database.recall(versions.current, "sum").number == 1
