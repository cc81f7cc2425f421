"""A small sound package on disk, to be broken in one way at a time. Its task is to print a number back."""

import shutil

from judged.check.packages import check_packages
from judged.check.report import CheckSettings
from judged.packages.discovery import locate
from tests.judging.making import c


def c_text(body):
    return c(body).files["main.c"].decode()


def solution(body=""):
    """`body` may change n, or never end."""
    return c_text(f'int n; scanf("%d", &n); {body} printf("%d\\n", n);')


def burning(ms, when="1"):
    return solution(f"if ({when}) while (clock() < {ms}000L) {{}}")


def checker(accepts, before=""):
    reads = 'int n = 0, want; fscanf(fopen(argv[2], "r"), "%d", &want); int read = scanf("%d", &n);'
    return c_text(f"{reads} {before} return {accepts} ? 42 : 43;")


RIGHT = solution()
WRONG_ON_2 = solution("n += n == 2;")
SPINS = solution("if (n >= 2) for (volatile int i = 0;; i = !i) {}")
VALIDATOR = c_text(
    'int n; return scanf("%d", &n) == 1 && n < 100 && getchar() == 10 && getchar() < 0 ? 42 : 43;'
)
MODERN = """problem_format_version: 2025-09
name: Echo
uuid: 0e8f2bd0-52cc-4b6a-9a5c-7f3f2a7d6f11
"""
LIMITS = "limits: {time_limit: 0.2, time_resolution: 0.1, memory: 64}\n"


class Draft:
    def __init__(self, folder, sandbox, cache):
        self.folder, self.sandbox, self.cache = folder, sandbox, cache
        self.write(
            {
                "problem.yaml": MODERN + LIMITS,
                "statement/problem.en.md": "Print the number.\n",
                "input_validators/validate.c": VALIDATOR,
                "submissions/accepted/right.c": RIGHT,
            }
        )
        for number, name in enumerate(("sample/0", "secret/1", "secret/2", "secret/3", "secret/4")):
            self.test(name, number)

    def write(self, files):
        """None removes a file or a folder."""
        for name, text in files.items():
            path = self.folder / name
            if text is None:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode())
        return self

    def test(self, name, number):
        return self.write({f"data/{name}.in": f"{number}\n", f"data/{name}.ans": f"{number}\n"})

    def legacy(self, settings="", time_limit="0.2\n"):
        self.write({"statement": None, "problem_statement/problem.en.tex": "\\problemname{Echo}\n"})
        self.write({"problem.yaml": f"name: Echo\n{settings}"})
        return self.write({".timelimit": time_limit} if time_limit else {})

    def check(self, **settings):
        [report] = check_packages(self.sandbox, self.cache, locate([self.folder]), CheckSettings(**settings))
        return report

    def findings(self, **settings):
        return [(finding.level, finding.code, finding.path) for finding in self.check(**settings).findings]


def by_name(report, name):
    return next(solution for solution in report.submissions if solution.name.endswith(name))
