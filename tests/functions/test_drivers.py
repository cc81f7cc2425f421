"""Students' sources against the drivers and validators of a generated exercise."""

import json
import shutil
import uuid

import pytest
from msgspec.structs import replace

from judged.folders import cache_folder
from judged.judging.engine import Engine
from judged.judging.results import JudgingOptions
from judged.languages import Builder, languages
from judged.packages import load
from judged.source import Source
from tests.functions.making import MEAN, write_exercise

TOOLS = {"python3": "python3", "java": "javac", "cpp": "g++"}
every_language = pytest.mark.parametrize("language", TOOLS)


@pytest.fixture
def exercise(sandbox, tmp_path):
    """Makes an exercise, and returns a function that judges a source on it."""

    def make(signature=MEAN, tests=None):
        (tmp_path / "work").mkdir()
        problem = load(write_exercise(tmp_path / "made", signature, tests), tmp_path / "work").problem

        def judge(language, text, name="main", others=None, **options):
            if not shutil.which(TOOLS[language]):
                pytest.skip(f"{TOOLS[language]} is not on PATH")
            source = Source({name: text.encode()} | (others or {}), language)
            return Engine(sandbox, cache_folder()).judge(problem, source, JudgingOptions(**options))

        return judge

    return make


# Each returns its strings, and a last row that spells out the other arguments.
SPELLS = {
    "python3": """def f(i, n, x, flags, s):
    return s + [[str(i), str(n), str(int(x * 4)), str(flags.count(True)), type(x).__name__]]""",
    "java": """class Solution { static String[][] f(int i, long n, double x, boolean[] flags, String[][] s) {
        int set = 0; for (boolean flag : flags) if (flag) set++;
        s = java.util.Arrays.copyOf(s, s.length + 1);
        s[s.length - 1] = new String[] {"" + i, "" + n, "" + (int) (x * 4), "" + set, "float"};
        return s; } }""",
    "cpp": """using namespace std;
    vector<vector<string>> f(int i, long long n, double x, vector<bool> flags, vector<vector<string>> s) {
        int set = 0; for (bool flag : flags) set += flag;
        s.push_back({to_string(i), to_string(n), to_string(int(x * 4)), to_string(set), "float"});
        return s; }""",
}


@every_language
def test_every_type_arrives_whole(exercise, language):
    strings = [[], ["", " a  b ", '"\\/\b\f\n\r\t\0\x1f', "é€😀\u2028", "f(1, [2])"]]
    answer = json.dumps([*strings, [str(-(2**31)), str(2**63 - 1), "-10", "2", "float"]])
    call = f"f({-(2**31)}, {2**63 - 1}, -25e-1, [true, false, true], %s)"
    tests = {
        "sample/1": (call % json.dumps(strings), answer),
        "secret/1": (call % json.dumps(strings, ensure_ascii=False, indent=1), answer),
        "secret/2": ("\ufeff f (0,0,2,[ ],[])\r\n", '\ufeff[["0","0","8","0","float"]]\r'),
    }
    signature = "f(i: int, n: long, x: float, flags: list[bool], s: list[list[str]]) -> list[list[str]]"
    judge = exercise(signature, tests)
    judgement = judge(language, SPELLS[language])
    assert (judgement.verdict, judgement.cases_passed) == ("AC", 3), judgement
    for bad in (
        "",
        "g()",
        "f(1)",
        "f(1, 2, 3, [True], [])",
        'f(1, 2, 3, [], [["a]])',
        f"f({2**31}, 2, 3, [], [])",
    ):
        [case] = judge(language, SPELLS[language], input=bad.encode()).cases
        assert case.verdict == "RE" and case.detail.stderr.startswith("Bad call: "), bad


# Each prints on loading and in the function, and on the secret test far more than the output limit.
CHATTY = {
    "python3": """print("loading")
def mean(values):
    print("got", len(values))
    for _ in range(20_000 * (len(values) == 2)): print("x" * 1000)
    return sum(values) / len(values)
if __name__ == "__main__": print(mean(input()))""",
    "java": """package week1.homework;
    public class Averages {
        static { System.out.println("loading"); }
        private double mean(double[] values) {
            System.out.printf("got %d%n", values.length);
            for (int i = 0; values.length == 2 && i < 20000; i++) System.out.println("x".repeat(1000));
            double sum = 0; for (double value : values) sum += value;
            return sum / values.length; }
        public static void main(String[] args) { System.out.println(7); } }""",
    "cpp": """#include <iostream>
    #define int long long
    int link = puts("loading");
    double mean(const std::vector<double> &values) {
        std::cout << "got "; printf("%zu\\n", values.size());
        std::ios::sync_with_stdio(false);
        for (int i = 0; values.size() == 2 && i < 20000; i++) std::cout << std::string(1000, 'x');
        double sum = 0; for (double value : values) sum += value;
        return sum / values.size(); }
    signed main() { std::cout << 7; }""",
}


@pytest.mark.parametrize(
    ("language", "name"),
    [
        *(("python3", name) for name in ("main", "hw 1.py", "__main__.py", "json.py", "function_call.py")),
        *(("java", name) for name in ("main", "Main.java", "hw (1).txt")),
        *(("cpp", name) for name in ("main.cpp", "hw1.cc")),
    ],
)
def test_prints_are_shown_and_spoil_nothing_under_any_file_name(exercise, language, name):
    judgement = exercise()(language, CHATTY[language], name)
    assert judgement.verdict == "AC", judgement
    detail = judgement.cases[0].detail
    assert (detail.call, detail.output, detail.stderr) == (True, "3.0\n", "loading\ngot 3\n")


@pytest.mark.parametrize("first_line", ["\ufeff", "package week1;"])
def test_a_java_class_may_have_the_drivers_name(exercise, first_line):
    source = CHATTY["java"].replace("package week1.homework;", first_line).replace("Averages", "Main")
    judgement = exercise()("java", source, "Main.java")
    assert (judgement.verdict, judgement.entry) == ("AC", ""), judgement


def test_a_source_may_come_with_other_files(exercise):
    assert exercise()("python3", CHATTY["python3"], "hw1.py", {"README.txt": b"Mine"}).verdict == "AC"


def test_a_cpp_source_has_all_headers_precompiled_only_if_it_includes_them(exercise, sandbox, monkeypatch):
    builds, run = [], sandbox.run
    Builder(sandbox, cache_folder()).prepare(languages()["cpp"])
    monkeypatch.setattr(sandbox, "run", lambda *given: (builds.append(given[0]), run(*given))[1])
    source = f"std::map<int, int> m;  // {uuid.uuid4()}\ndouble mean(std::vector<double>) {{ return 0; }}"
    judge = exercise()
    judgement = judge("cpp", "#include <bits/stdc++.h>\n" + source)
    assert judgement.verdict == "WA", judgement.message
    [build] = [each for each in builds if "solution.h" in each.files and each.policy == "build"]
    assert run(replace(build, argv=(*build.argv, "-H", "-fsyntax-only"))).stderr.startswith(b"! ")
    assert judge("cpp", source).verdict == "CE"


def test_several_cpp_files_are_linked_with_the_driver(exercise):
    source = "#include <vector>\ndouble of(int);\ndouble mean(std::vector<double> v) { return of(v.size()); }"
    helper = {"of.cpp": b"double of(int count) { return count == 3 ? 3 : 0.75; }"}
    assert exercise()("cpp", source, "mean.cpp", helper).verdict == "AC"


CRASHES = {
    "python3": "def mean(values):\n    print('so far', end='')\n    return 1 / 0",
    "java": 'class Solution { static double mean(double[] v) { System.out.print("so far"); return v[9]; } }',
    "cpp": 'double mean(std::vector<double> v) { std::cout << "so far"; return *(volatile double *) 0; }',
}


@every_language
def test_prints_outlast_a_crash(exercise, language):
    [case] = exercise()(language, CRASHES[language], samples_only=True).cases
    assert case.verdict == "RE" and case.detail.stderr.startswith("so far")
    assert "reflect" not in case.detail.stderr and "__main__" not in case.detail.stderr


@pytest.mark.parametrize(
    ("language", "source", "advice"),
    [
        ("python3", "def average(values): pass", "def mean(values: list[float]) -> float"),
        (
            "java",
            "class Solution { static int mean(int[] v) { return 0; } }",
            "static double mean(double[] values)",
        ),
    ],
)
def test_a_missing_function_is_named(exercise, language, source, advice):
    assert advice in exercise()(language, source).cases[0].detail.stderr


@pytest.mark.parametrize(
    ("kind", "answer", "returned", "message"),
    [
        ("list[float]", "[1,2e9]", "(1.0000001, 2000000001)", ""),
        ("list[list[float]]", "[[1, 2]]", "[[1, 2.001]]", "at [0][1]: expected 2.0, returned 2.001"),
        ("float", "1", "float('nan')", "expected 1.0, returned NaN"),
        ("float", "1", "10 ** 400", f"expected 1.0, returned 1{'0' * 59}..."),
        (
            "long",
            "9007199254740993",
            "9007199254740992",
            "expected 9007199254740993, returned 9007199254740992",
        ),
        ("int", "1", "True", "expected 1, returned true"),
        ("int", "1", "print(1)", "expected 1, returned None"),
        ("int", "1", "exit()", "the program ended before the function returned"),
        ("list[int]", "[1]", "{1}", "expected [1], returned set: {1}"),
        ("list[int]", "[1]", "[1, 1]", "expected a list of 1, returned one of 2"),
        ("str", '"a b"', "'a  b'", 'expected "a b", returned "a  b"'),
        ("str", '"a"', "'A'", 'expected "a", returned "A"'),
    ],
)
def test_values_are_compared_as_values(exercise, kind, answer, returned, message):
    judge = exercise(f"f() -> {kind}", {"sample/1": ("f()", answer)})
    judgement = judge("python3", f"def f(): return {returned}", samples_only=True)
    assert (judgement.verdict, judgement.message) == ("WA" if message else "AC", message)


def test_an_answer_that_java_could_not_return_is_the_problems_fault(exercise):
    judge = exercise("f() -> int", {"sample/1": ("f()", str(2**31))})
    judgement = judge("python3", "def f(): return 2 ** 31")
    assert judgement.verdict == "IE" and "the type long has 64" in judgement.message
