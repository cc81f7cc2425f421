"""Snapshots, versions and the watched folder."""

import asyncio
import json
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from judged.services.watcher import Watcher
from judged.worker.loader import stamp
from tests.daemon.contests.arena import Arena
from tests.served import RIGHT, RIGHT_ON_SAMPLES, SECRET, Served, slow, wait_for, write_problem


@pytest.fixture(scope="module")
def daemon():
    served = Served()
    for slug in "edited", "broken", "shrunk", "pruned", "overtaken", "twin", "year/twin":
        write_problem(served.problems / slug)
    (served.problems / "empty").mkdir()
    (served.problems / "empty/problem.yaml").write_text("name: Empty\n")
    with served:
        wait_for(lambda: served.call("GET", "/v1/problems/missing").status == 404)  # the first scan is over
        yield served


def version(daemon, slug):
    return daemon.get(f"/v1/problems/{slug}")["version"]


def reported(daemon, name):
    return next(
        (package["reason"] for package in daemon.status()["packages"] if package["path"].endswith(name)), None
    )


def test_a_problem_shows_its_statement_and_samples_and_nothing_secret(daemon):
    answer = daemon.call("GET", "/v1/problems/sum", user="ada")
    problem = answer.json
    assert (problem["statement"]["text"], problem["samples"][0]["input"]) == ("Add two numbers.\n", "1 2\n")
    assert (problem["time_limit_ms"], problem["memory_limit_mib"]) == (20_000, 256) and "c" in problem[
        "languages"
    ]
    files = [
        daemon.call("GET", f"/v1/problems/sum/files/{name}", user="ada").body for name in problem["files"]
    ]
    assert sorted(files) == [b"1 2\n", b"3\n", b"Add two numbers.\n"] and SECRET.encode() not in answer.body
    assert daemon.call("GET", "/v1/problems/sum/files/data/secret/hidden01.in", user="ada").status == 404
    assert (
        daemon.call("GET", "/v1/problems/sum", headers={"If-None-Match": answer.headers["ETag"]}).status
        == 304
    )
    assert "waiting" not in daemon.get("/v1/problems", "ada")


def test_bad_packages_are_reported_and_do_not_disturb_the_rest(daemon):
    assert "no test" in reported(daemon, "empty")
    assert "already served as twin" in reported(daemon, "year/twin")
    assert daemon.post(problem_id="empty").status == 404


def test_an_edit_is_the_next_version_and_earlier_submissions_keep_theirs(daemon):
    etag = daemon.call("GET", "/v1/problems/edited").headers["ETag"]
    running, queued = daemon.submit(slow(2), problem_id="edited"), daemon.submit(problem_id="edited")
    (daemon.problems / "edited/data/secret/hidden02.ans").write_text("0\n")
    wait_for(lambda: version(daemon, "edited") == 2)
    results = [daemon.verdict(id) for id in (running, queued, daemon.submit(problem_id="edited"))]
    assert [(done["verdict"], done["problem_version"]) for done in results] == [
        ("AC", 1),
        ("AC", 1),
        ("WA", 2),
    ]
    assert daemon.call("GET", "/v1/problems/edited", headers={"If-None-Match": etag}).status == 200


def test_a_broken_edit_or_one_that_removes_tests_keeps_the_old_version(daemon):
    (daemon.problems / "broken/problem.yaml").write_text("name: [\n")
    for test in daemon.problems.glob("shrunk/data/secret/hidden02.*"):
        test.unlink()
    assert "problem.yaml" in wait_for(lambda: reported(daemon, "broken"))
    assert "judge problem publish shrunk" in wait_for(lambda: reported(daemon, "shrunk"))
    for slug in "broken", "shrunk":
        assert (version(daemon, slug), daemon.judge(problem_id=slug)["cases_passed"]) == (1, 3)
    assert daemon.cli("problem", "publish", "broken").returncode == 2
    assert daemon.cli("problem", "publish", "shrunk").stdout == "shrunk is at version 2.\n"
    assert daemon.judge(problem_id="shrunk")["cases_total"] == 2 and not reported(daemon, "shrunk")


def test_snapshots_that_nothing_refers_to_are_pruned(daemon):
    def stored():
        return {path.read_text() for path in daemon.data.glob("snapshots/*") if path.exists()}

    for text in "a passing thought\n", "the last word\n":
        (daemon.problems / "pruned/statement/problem.en.md").write_text(text)
        daemon.ok("POST", "/v1/problems/pruned/publish")
    wait_for(lambda: [v["version"] for v in daemon.get("/v1/problems/pruned/versions")["versions"]] == [3])
    wait_for(lambda: "a passing thought\n" not in stored())
    assert "the last word\n" in stored()


def test_an_uploaded_package_gets_its_time_limit_inferred_and_outlives_its_folder(daemon, tmp_path):
    folder = write_problem(tmp_path / "sent", settings="limits: {memory: 256}\n")
    (folder / "submissions/accepted").mkdir(parents=True)
    (folder / "submissions/accepted/a.py").write_text(RIGHT)
    assert daemon.cli("problem", "publish", folder).stdout == "sent is at version 1.\n"
    shutil.rmtree(folder)
    assert daemon.get("/v1/problems/sent")["time_limit_ms"] == 1000
    done = daemon.judge(RIGHT_ON_SAMPLES, problem_id="sent")
    daemon.ok("DELETE", "/v1/problems/sent")
    assert daemon.post(problem_id="sent").status == 404
    assert daemon.get(f"/v1/submissions/{done['submission_id']}")["verdict"] == "WA"


def test_a_bad_upload_is_refused_and_leaves_nothing(daemon, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("problem.yaml", "name: [")
    for slug, body in ("bad", b"no zip"), ("bad", (tmp_path / "a.zip").read_bytes()), ("..%2Fup", b""):
        answer = daemon.call("PUT", f"/v1/problems/{slug}", body)
        assert answer.status == 400 and "spool" not in answer.json["message"]
    assert not list(daemon.data.glob("spool/*"))


def test_a_restart_picks_up_what_changed_meanwhile():
    with Served() as daemon:
        daemon.get("/v1/problems/sum")
        daemon.stop()
        late = write_problem(daemon.problems / "late", settings="limits: {memory: 256}\n")
        (late / "submissions/accepted").mkdir(parents=True)
        (late / "submissions/accepted/a.py").write_text(RIGHT)
        daemon.start()
        wait_for(lambda: daemon.call("GET", "/v1/problems/late").status == 200)
        assert daemon.log.read_text().count("published problem=sum") == 1
        assert daemon.judge(problem_id="late")["verdict"] == "AC"


def test_a_waiting_change_does_not_replace_what_was_uploaded_after_it(daemon, tmp_path):
    for test in daemon.problems.glob("overtaken/data/secret/hidden02.*"):
        test.unlink()
    wait_for(lambda: reported(daemon, "overtaken"))
    upload = write_problem(tmp_path / "overtaken", secrets=1, settings="feedback: full\n")
    daemon.cli("problem", "publish", upload)
    daemon.add_problem("zzz")  # read last, so a whole scan has run since
    assert version(daemon, "overtaken") == 2 and reported(daemon, "overtaken")
    daemon.cli("problem", "publish", daemon.problems / "overtaken")
    wait_for(lambda: not reported(daemon, "overtaken"))


def test_a_link_out_of_the_problems_folder_is_not_followed_to_look_for_changes(tmp_path):
    package, outside = write_problem(tmp_path / "problems/sum"), tmp_path / "outside"
    for folder in outside, package.parent / "shared":
        folder.mkdir()
        (package / folder.name).symlink_to(folder)
    before = stamp(package, package.parent)
    (outside / "file").touch()
    assert stamp(package, package.parent) == before
    (package.parent / "shared/file").touch()
    assert stamp(package, package.parent) != before


def test_a_problems_folder_that_is_deleted_and_made_again_is_still_watched():
    with Served() as daemon:
        shutil.rmtree(daemon.problems)
        write_problem(daemon.problems / "sum", secrets=3)
        wait_for(lambda: daemon.get("/v1/problems/sum")["version"] == 2)
        daemon.add_problem("later")


def test_a_problem_that_is_asked_for_is_read_before_those_that_are_due():
    watcher, read = Watcher(None, SimpleNamespace(listeners=[]), None, Path("problems"), *[None] * 4), []

    async def refresh(path, stamp, infer):
        read.append(path.name)
        assert watcher.hurry("last")

    watcher._refresh = refresh
    watcher._due.update({name: [(Path(name), "")] for name in ("first", "second", "last")})
    asyncio.run(watcher._read_due())
    assert read == ["first", "last", "second"]


def test_a_contests_problem_is_shown_by_its_label_from_the_start_on():
    with Arena() as arena:
        arena.contest("cup", teams=("ann",), languages=["python3"])

        def show(*arguments):
            return arena.cli("problem", "show", *arguments, "--as", "ann", "--json", cwd=arena.folder)

        shown = json.loads(show("b", "--contest", "cup").stdout)
        assert (shown["slug"], shown["languages"]) == ("cup-b", ["python3"])
        show("B", "--file", "samples/1.in")
        assert (arena.folder / "1.in").read_text() == "1 2\n"
        arena.at(-1)
        listed, unlisted = (arena.call("GET", f"/v1/problems/{x}?contest_id=cup", user="ann") for x in "BZ")
        assert listed.status == 404 and listed.body.replace(b"B", b"Z") == unlisted.body


def test_text_that_powershell_wrote_reads_as_utf_8_does(tmp_path):
    folder = write_problem(tmp_path / "sum")
    (folder / "problem.yaml").write_text("limits: {memory: 256}\n")
    (folder / "statement/problem.en.md").unlink()
    (folder / "statement/problem.en.tex").write_text(text := "\\problemname{Sümme}\nAdd.\n", "utf-16")
    (folder / ".timelimit").write_text("7\n", "utf-16")
    with Served(tmp_path) as daemon:
        problem = daemon.get("/v1/problems/sum")
    assert (problem["title"], problem["statement"]["text"], problem["time_limit_ms"]) == ("Sümme", text, 7000)


def test_a_problem_under_an_embargo_is_held_back_from_practice_until_then():
    with Arena() as arena:
        arena.add_problem("later", settings="embargo_until: 2030-03-17T18:00:00Z\n")

        def reach():
            listed = [one["slug"] for one in arena.get("/v1/problems", "ada")["problems"]]
            read = arena.call("GET", "/v1/problems/later", user="ada")
            return "later" in listed, read.status, arena.post(user="ada", problem_id="later").status

        assert reach() == (False, 404, 404)
        assert "embargo, until 2030-03-17" in arena.cli("problem", "list").stdout
        arena.at(20)
        assert reach() == (True, 200, 202) and not arena.status()["packages"]
