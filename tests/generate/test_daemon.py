"""Generated tests through the daemon's doors."""

import json
import shutil

from tests.daemon.test_problems import reported
from tests.served import RIGHT, shared_daemon, wait_for, write_problem

daemon = shared_daemon()
RULES = "data: {secret: {data: {made: print.py 1 2}}}\n"


def ruled(folder, generator="import sys; print(*sys.argv[1:])"):
    """The usual three tests, and a rule for a fourth."""
    write_problem(folder)
    files = {
        "generators/generators.yaml": RULES,
        "generators/print.py": generator,
        "submissions/accepted/a.py": RIGHT,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_the_problems_folder_serves_a_package_only_with_all_its_tests(daemon, tmp_path):
    shutil.move(ruled(tmp_path / "broken", "exit(3)"), daemon.problems)
    shutil.move(ruled(tmp_path / "whole"), daemon.problems)
    assert "`print.py 1 2` exited with code 3" in wait_for(lambda: reported(daemon, "broken"))
    assert daemon.call("GET", "/v1/problems/broken").status == 404
    wait_for(lambda: daemon.call("GET", "/v1/problems/whole").status == 200)
    assert daemon.judge(problem_id="whole")["cases_passed"] == 4


def test_publishing_sends_the_generated_tests(daemon, tmp_path):
    assert daemon.cli("problem", "publish", ruled(tmp_path / "sent")).returncode == 0
    assert daemon.judge(problem_id="sent")["cases_passed"] == 4
    assert not (tmp_path / "sent/data/secret/made.in").exists()


def test_a_contest_of_cpython_tries_the_jurys_python_under_it(daemon, tmp_path):
    solution = ruled(tmp_path / "week/add") / "submissions/accepted/a.py"
    solution.write_text(f"import sys\nassert sys.implementation.name == 'cpython'\n{RIGHT}")
    (tmp_path / "week/add/generators/right.py").write_text(RIGHT)
    (tmp_path / "week/add/generators/generators.yaml").write_text(f"solution: /generators/right.py\n{RULES}")
    (tmp_path / "week/contest.yaml").write_text("languages: [python3]\n")
    done = daemon.cli("contest", "create", tmp_path / "week", "--start", "+1h", "--duration", "1h", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "AC in" in json.dumps(json.loads(done.stdout))
