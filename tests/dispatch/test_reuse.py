"""A rejudge runs only what changed, and ends as a fresh one does."""

import random

import pytest

from tests.served import RIGHT, shared_daemon, write_problem

daemon = shared_daemon()
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
int main() { long a, b; scanf("%ld %ld", &a, &b); QUIRK; printf("%ld\\n", a + b); }
"""
QUIRKS = (
    "",
    "a += b % 3 == 0",
    "if (b == 4) abort()",
    "if (b == 3) while (clock() < CLOCKS_PER_SEC / 4);",
    "if (b == 5) { volatile char *all = malloc(24 << 20);"
    "for (int i = 0; i < 24 << 20; i += 4096) all[i] = 1; }",
)


def rejudged(daemon, slug, *options):
    """The rejudge once it is applied, and what the command said of it."""
    said = daemon.cli("rejudge", "start", "--problem", slug, *options).stdout
    id = daemon.sql("SELECT max(id) FROM rejudges")[0][0]
    return daemon.ok("POST", f"/v1/rejudges/{id}/apply"), said


def publish(daemon, folder):
    published = daemon.cli("problem", "publish", folder)
    assert published.returncode == 0, published.stderr


def test_only_the_mended_test_is_run_unless_it_is_fresh_or_nothing_changed(daemon, tmp_path):
    folder = write_problem(tmp_path / "mended", secrets=9)
    right = (answer := folder / "data/secret/hidden09.ans").read_text()
    answer.write_text("0\n")
    publish(daemon, folder)
    id = daemon.judge(RIGHT, problem_id="mended")["submission_id"]
    answer.write_text(right)
    publish(daemon, folder)
    rejudge, said = rejudged(daemon, "mended")
    assert "Reused 9 of 10 test results, and ran 1." in said
    assert (rejudge["changed"], daemon.verdict(id)["verdict"]) == (1, "AC")
    assert rejudged(daemon, "mended")[0]["tests_run"] == 10, "nothing has changed"
    publish(daemon, write_problem(folder, secrets=9, settings="limits: {time_limit: 10, memory: 256}\n"))
    assert rejudged(daemon, "mended")[0]["tests_run"] == 0, "no run came near either time limit"
    publish(daemon, write_problem(folder, secrets=9))
    assert rejudged(daemon, "mended", "--fresh")[0]["tests_reused"] == 0


@pytest.mark.parametrize("seed", [1, 2])
def test_after_any_changes_it_ends_as_a_fresh_one_does(daemon, tmp_path, seed):
    chance, slug, limits = random.Random(seed), f"changing{seed}", {"time_limit": 2, "memory": 256}
    folder, reused = write_problem(tmp_path / slug, secrets=6), 0

    def change(kind):
        test = chance.choice(sorted(folder.glob("data/secret/*.in")))
        if kind == "answer":
            test.with_suffix(".ans").write_text(
                f"{sum(map(int, test.read_text().split())) + chance.randrange(2)}\n"
            )
        elif kind == "test":
            b = chance.randrange(1, 7)
            test.write_text(f"7 {b}\n"), test.with_suffix(".ans").write_text(f"{7 + b}\n")
        elif kind == "removal":
            test.unlink(), test.with_suffix(".ans").unlink()
        elif kind == "checker":
            (folder / "data/secret/test_group.yaml").write_text(
                "output_validator_args: [float_tolerance, '0.01']\n"
            )
        elif kind:
            limits[kind] = {2: 0.1, 0.1: 2, 256: 16, 16: 256}[limits[kind]]
        (folder / "problem.yaml").write_text(
            f"problem_format_version: 2025-09\ntype: scoring\nlimits: {limits}\n"
        )
        publish(daemon, folder)

    def results():
        done = [daemon.verdict(id) for id in ids]
        return [
            (one["verdict"], one["exact_score"], [(c["name"], c["verdict"]) for c in one["cases"]])
            for one in done
        ]

    change(None)
    ids = [daemon.submit(PROGRAM.replace("QUIRK", quirk), problem_id=slug, language="c") for quirk in QUIRKS]
    results()
    for kind in chance.sample(
        ["answer", "test", "removal", "checker", "time_limit", "time_limit", "memory"], 7
    )[: 4 + seed]:
        change(kind)
        reused += rejudged(daemon, slug)[0]["tests_reused"]
        quick = results()
        rejudged(daemon, slug, "--fresh")
        assert results() == quick, kind
    assert reused
