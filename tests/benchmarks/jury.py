"""What one call of the jury's Python costs: as a checker, an interactor and an input validator.

python -m tests.benchmarks.jury

Each is timed over 200 calls on one core, the start of its fork server included. An interactor's time is that
of the whole conversation, less the same with an interactor in C.
"""

import shutil
import time

from msgspec.structs import replace

from judged.folders import cache_folder, work_folder
from judged.judging.checkers import Round, helper_limits, with_server
from judged.judging.engine import Engine
from judged.sandbox import Sandbox
from tests.judging.making import Maker, c, python

CALLS = 200
HEAD = "import re, sys\n"
CHECKER = HEAD + "sys.exit(42 if sys.stdin.read().split() == open(sys.argv[2]).read().split() else 43)"
INTERACTOR = HEAD + "print(5, flush=True)\nsys.exit(42 if int(input()) == 5 else 43)"
VALIDATOR = HEAD + "sys.exit(42 if re.fullmatch(r'[1-9][0-9]*\\n', sys.stdin.read()) else 43)"
IN_C = c('int n; puts("5"); fflush(stdout); return scanf("%d", &n) == 1 && n == 5 ? 42 : 43;')
REPLY = c('int n; scanf("%d", &n); printf("%d\\n", n);')


def each_ms(sandbox, command, partner=None):
    start = time.perf_counter()
    for _ in range(CALLS):
        outcome = sandbox.converse(partner, command).interactor if partner else sandbox.run(command, b"5\n")
        assert outcome.exit_code == 42, outcome
    return (time.perf_counter() - start) * 1000 / CALLS


def main():
    with Sandbox(jobs=1) as sandbox, work_folder() as work:
        engine, make = Engine(sandbox, cache_folder()), Maker(work)
        test = make.test("1", "5\n")
        limits = helper_limits(make.problem(test))

        def as_interactor(source):  # a checker is called in the same way
            return engine.checker(make.problem(test, interactor=source)).interactor(test, Round())

        reply = engine.builder.build_helper(REPLY).command(limits)
        in_c = each_ms(sandbox, as_interactor(IN_C), reply)
        print(f"{'ms a call':24}{'forked':>8}{'afresh':>8}")
        for language in filter(shutil.which, ("pypy3", "python3")):
            checker, interactor, validator = (
                replace(python(text), language=language) for text in (CHECKER, INTERACTOR, VALIDATOR)
            )
            validating = with_server(
                engine.builder.build_helper(validator).command(limits), validator, (), ""
            )
            for role, command, partner in (
                ("checker", as_interactor(checker), None),
                ("interactor", as_interactor(interactor), reply),
                ("validator", validating, None),
            ):
                forked, afresh = (
                    each_ms(sandbox, way, partner) - (in_c if partner else 0)
                    for way in (command, replace(command, server=None))
                )
                print(f"{f'{role}, {language}':24}{forked:8.1f}{afresh:8.1f}", flush=True)
        print("target: 8 when forked")


if __name__ == "__main__":
    main()
