from contextlib import closing

import pytest

from judged.store.database import connect
from judged.store.line import Line


@pytest.fixture
def db(tmp_path):
    with closing(connect(tmp_path / "judge.db")) as db:
        db.pragma("synchronous", "off")
        yield db


@pytest.fixture
def line(db):
    return Line(db)
