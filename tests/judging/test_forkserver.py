"""The jury's Python starts once for a submission, and nothing else tells its runs from fresh ones."""

import shutil

import pytest
from msgspec.structs import replace

from tests.judging.making import ECHO, c, python

# A fork sees the moment at which its server started. A run that started afresh sees its launcher as parent 0.
TELLS = """import os, random, sys
from pathlib import Path
word = input()
server = Path(f"/proc/{os.getppid()}/stat")
born = server.read_text().split()[21] if os.getppid() else "afresh"
print(born, sorted(os.listdir()), hasattr(os, "mark"), random.random(), sep="|", file=sys.stderr)
os.mark = Path("left").write_text("behind")
"""


@pytest.fixture(params=["python3", "pypy3"])
def jury(request, sandbox):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    if not sandbox.level.startswith("Sandbox: full (namespaces"):
        pytest.skip("fork servers need namespaces and cgroups")
    return lambda text: replace(python(text), language=request.param)


def told(engine, make, checker, *tests):
    candidate = engine.prepare(make.problem(*tests, checkers=(checker,)), ECHO)
    return [candidate.run(test, 5000).message.split("|") for test in tests]


def test_each_call_is_a_clean_fork_of_one_server(engine, make, jury):
    first, second = told(engine, make, jury(TELLS + "sys.exit(42)"), make.test("1", "a"), make.test("2", "b"))
    assert first[0] == second[0] != "afresh"
    assert first[1:3] == second[1:3] == ["['.test', 'main.c']", "False"]
    assert first[3] != second[3]


def test_no_server_is_shared_by_two_submissions_or_by_a_sample_and_a_secret_test(engine, make, jury):
    checker = jury(TELLS + "__import__('time').sleep(0.02); sys.exit(42)")
    tests = make.test("1", "a", sample=True), make.test("2", "b")
    assert len({said[0] for _ in range(2) for said in told(engine, make, checker, *tests)}) == 4


def test_a_fork_that_leaves_a_process_behind_takes_its_server_with_it(engine, make, jury):
    checker = jury(TELLS + "__import__('time').sleep(99 if not os.fork() else 0.02); sys.exit(42)")
    first, second = told(engine, make, checker, make.test("1", "a"), make.test("2", "b"))
    assert first[0] != second[0]


def test_a_crash_shows_the_programs_own_lines(engine, make, jury):
    message = engine.judge(make.problem(make.test("1", ""), checkers=(jury("1 / 0"),)), ECHO).message
    assert ("ZeroDivisionError" in message, message.count('File "'), "main.py" in message) == (True, 1, True)


def test_an_interactor_is_forked_too(engine, make, jury):
    interactor = jury("import os; print(os.getppid(), flush=True); exit(42 if int(input()) else 43)")
    problem = make.problem(make.test("1", "a"), make.test("2", "b"), interactor=interactor)
    assert engine.judge(problem, c('int n; scanf("%d", &n); printf("%d", n);')).verdict == "AC"


def test_the_death_of_a_server_is_no_verdict_on_the_output(engine, make, jury):
    checker = jury(
        "import os\nif input() == 'a': os.kill(os.getppid(), 9); os.read(os.pipe()[0], 1)\nexit(42)"
    )
    assert engine.judge(make.problem(make.test("1", "a", "b"), checkers=(checker,)), ECHO).verdict == "IE"
