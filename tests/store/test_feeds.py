import shutil
from contextlib import closing
from pathlib import Path

from judged.store import feeds
from judged.store.database import connect


def test_the_languages_used_are_those_of_the_teams_real_submissions(tmp_path):
    kept = Path(__file__).with_name("schemas") / "4.db"
    with closing(connect(Path(shutil.copy(kept, tmp_path)))) as db:
        db.execute(
            "UPDATE submissions SET contest = 'final', team = 'red', language = iif(id = 1, 'go', 'c')"
        )
        assert (feeds.languages_used(db, "final"), feeds.languages_used(db, "other")) == (["c", "go"], [])
        db.execute("UPDATE submissions SET mode = 'run' WHERE id = 1")
        assert feeds.languages_used(db, "final") == ["c"]
