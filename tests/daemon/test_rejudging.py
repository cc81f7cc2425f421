import json
from contextlib import closing

import pytest

from judged.store import rejudges
from judged.store.database import connect
from tests.served import RIGHT, WRONG, Served, slow, wait_for, write_problem


@pytest.fixture(scope="module")
def daemon():
    served = Served()
    (write_problem(served.problems / "typo") / "data/secret/hidden02.ans").write_text("0\n")
    write_problem(served.problems / "checked")
    with served:
        yield served


def settled(daemon, id):
    return wait_for(lambda: (rejudge := daemon.get(f"/v1/rejudges/{id}"))["pending"] == 0 and rejudge)


def refusal(daemon, id, action):
    answer = daemon.call("POST", f"/v1/rejudges/{id}/{action}")
    assert answer.status == 409
    return answer.json["message"]


def test_a_wrong_test_is_fixed_compared_applied_and_rolled_back(daemon):
    ids = [daemon.judge(source, "ada", problem_id="typo")["submission_id"] for source in (RIGHT, WRONG)]

    def seen():
        return [daemon.get(f"/v1/submissions/{id}", "ada") for id in ids]

    before = seen()
    write_problem(daemon.problems / "typo")
    daemon.ok("POST", "/v1/problems/typo/publish")
    comparison = json.loads(
        daemon.cli("rejudge", "start", "--problem", "typo", "--verdict", "wa", "--json").stdout
    )
    id = comparison["rejudge"]["id"]
    assert [(c["submission_id"], c["old_verdict"], c["new_verdict"]) for c in comparison["changes"]] == [
        (ids[0], "WA", "AC")
    ]
    assert seen() == before
    assert "ada   typo     WA      AC" in daemon.cli("rejudge", "compare", id).stdout
    assert daemon.cli("rejudge", "apply", id).stdout == f"Rejudge {id} is applied: 2 of 2 judged, 1 changed\n"
    assert [(done["verdict"], done["problem_version"]) for done in seen()] == [("AC", 2), ("WA", 2)]
    assert "is applied" in refusal(daemon, id, "apply")

    later = daemon.ok("POST", "/v1/rejudges", {"ids": ids[:1]})["id"]
    settled(daemon, later)
    assert "is open" in refusal(daemon, id, "rollback")
    daemon.ok("POST", f"/v1/rejudges/{later}/apply")
    assert "on top" in refusal(daemon, id, "rollback")
    daemon.ok("POST", f"/v1/rejudges/{later}/rollback")
    assert daemon.cli("rejudge", "rollback", id).returncode == 0
    assert seen() == before
    assert daemon.cli("rejudge", "list").stdout.count("rolled back") == 2


def test_a_rejudge_waits_for_what_is_in_flight_and_overlaps_no_other(daemon):
    submission = daemon.submit(slow(1), "bob")
    id = daemon.ok("POST", "/v1/rejudges", {"users": ["bob"]})["id"]
    assert "1 of 1 results still pending" in refusal(daemon, id, "apply")
    assert daemon.call("POST", "/v1/rejudges", {"ids": [submission]}).status == 409
    assert daemon.verdict(submission, "bob")["verdict"] == "AC"
    assert [(rejudge["id"], rejudge["total"]) for rejudge in daemon.status()["rejudges"]] == [(id, 1)]
    assert f"Rejudge {id} is open: " in daemon.cli("status").stdout
    assert "cancelled" in daemon.cli("rejudge", "cancel", id).stdout
    assert daemon.get(f"/v1/submissions/{submission}")["verdict"] == "AC"


def test_a_broken_checker_blocks_applying_until_it_is_mended_and_retried(daemon):
    def publish_checker(code):
        (daemon.problems / "checked/output_validator").mkdir(exist_ok=True)
        (daemon.problems / "checked/output_validator/check.py").write_text(f"raise SystemExit({code})\n")
        daemon.ok("POST", "/v1/problems/checked/publish")

    old = daemon.judge(WRONG, problem_id="checked")["submission_id"]
    publish_checker(3)
    id = daemon.ok("POST", "/v1/rejudges", {"problems": ["checked"]})["id"]
    new = daemon.submit(WRONG, problem_id="checked")
    assert settled(daemon, id)["errors"] == 1 and "IE" in refusal(daemon, id, "apply")
    assert [daemon.verdict(n)["verdict"] for n in (old, new, daemon.submit())] == ["WA", "IE", "AC"]
    publish_checker(42)
    assert sorted(json.loads(daemon.cli("retry", "--all", "--json").stdout)["retried"]) == [old, new]
    settled(daemon, id)
    daemon.ok("POST", f"/v1/rejudges/{id}/apply")
    assert [daemon.verdict(n)["verdict"] for n in (old, new)] == ["AC", "AC"]


def test_an_ie_that_the_jury_has_dealt_with_blocks_nothing(daemon):
    folder = daemon.add_problem("dealt")
    ids = [daemon.judge(WRONG, problem_id="dealt")["submission_id"] for _ in range(2)]
    (folder / "output_validator").mkdir()
    (folder / "output_validator/check.c").write_text("int main() { return 3; }")
    daemon.ok("POST", "/v1/problems/dealt/publish")
    dead = daemon.judge(WRONG, problem_id="dealt")["submission_id"]
    daemon.ok("POST", f"/v1/submissions/{dead}/override", {"verdict": "WA"})
    assert daemon.status()["dead_letter_count"] == 0

    id = daemon.ok("POST", "/v1/rejudges", {"ids": ids})["id"]
    assert settled(daemon, id)["errors"] == 2
    daemon.ok("POST", f"/v1/submissions/{ids[0]}/override", {"verdict": "AC"})
    assert "1 results that are IE" in refusal(daemon, id, "apply")
    daemon.ok("POST", f"/v1/submissions/{ids[1]}/override", {"ignore": True})
    daemon.ok("POST", f"/v1/rejudges/{id}/apply")
    assert [daemon.verdict(n)["verdict"] for n in ids] == ["AC", "WA"]
    assert daemon.status()["dead_letter_count"] == 0


def test_results_of_a_version_that_was_replaced_are_not_applied(daemon):
    folder = daemon.add_problem("twice")
    daemon.judge(problem_id="twice")
    id = daemon.ok("POST", "/v1/rejudges", {"problems": ["twice"]})["id"]
    settled(daemon, id)
    (folder / "data/secret/hidden01.ans").write_text("0\n")
    daemon.ok("POST", "/v1/problems/twice/publish")
    assert "cancel it, and start another" in refusal(daemon, id, "apply")
    daemon.ok("POST", f"/v1/rejudges/{id}/cancel")


def test_a_rejudge_that_was_cut_off_while_it_was_applied_is_finished_after_a_restart():
    with Served() as daemon:
        id = daemon.judge()["submission_id"]
        (daemon.problems / "sum/data/secret/hidden01.ans").write_text("0\n")
        daemon.ok("POST", "/v1/problems/sum/publish")
        settled(daemon, daemon.ok("POST", "/v1/rejudges", {"ids": [id]})["id"])
        daemon.stop()
        with closing(connect(daemon.data / "judge.db")) as db:
            rejudges.settle(db, 1, "applied")
        daemon.start()
        wait_for(lambda: daemon.get(f"/v1/submissions/{id}")["verdict"] == "WA")


@pytest.mark.parametrize(
    ("selection", "status"),
    [
        ({}, 400),
        ({"ids": [1, 999]}, 404),
        ({"ids": [10**30]}, 400),
        ({"problems": ["sum"], "verdicts": ["OLE"], "languages": ["c"]}, 400),
        ({"problems": ["typo"], "verdicts": ["WA", "none"]}, 400),
        ({"problems": ["sum", "none"]}, 404),
        ({"languages": ["python3", "none"]}, 400),
        ({"users": ["none"]}, 404),
    ],
)
def test_an_empty_or_misspelt_selection_is_refused(daemon, selection, status):
    before = daemon.get("/v1/rejudges")
    assert daemon.call("POST", "/v1/rejudges", selection).status == status
    assert daemon.get("/v1/rejudges") == before


def test_a_fresh_rejudge_is_listed_as_such(daemon):
    sent = daemon.judge(RIGHT, "ada", problem_id="checked")["submission_id"]
    id = daemon.ok("POST", "/v1/rejudges", {"ids": [sent], "fresh": True})["id"]
    daemon.ok("POST", f"/v1/rejudges/{id}/cancel")
    assert f"ids {sent}; fresh" in daemon.cli("rejudge", "list").stdout
