"""The programs of an export: its validators and the jury's solutions."""

import posixpath
import re
import shlex
from collections.abc import Collection
from fractions import Fraction

from judged.export.model import Export, allowed_name
from judged.packages.model import Expectation, Solution, Test
from judged.packages.programs import C_FAMILY
from judged.source import Source

# testlib's programs are left as they are, behind a script that speaks the ICPC protocol.
_SCRIPT = """\
#!/bin/sh
# Calls a testlib program, and exits with 42 or 43 as the problem package format asks.
here=$(dirname "$0")
"""
_VALIDATE = """\
{validator} "$@" && exit 42
exit 43
"""
_START = """\
input=$1 answer=$2 feedback=${{3%/}}
shift 3
output=$feedback/output.tmp message=$feedback/judgemessage.txt
"""
_READ = 'cat > "$output" || exit 1\nstatus=0\n'
_INTERACT = """\
trap '' PIPE
{interactor} "$input" "$output" "$answer" 2> "$message"
status=$?
"""
_CHECK = """\
if [ $status = 0 ]; then
  {checker} "$input" "$output" "$answer" "$@" 2> "$message" < /dev/null > /dev/null
  status=$?
fi
"""
_END = """\
rm -f "$output"
# After _pc(), the exit code is the points, so it can look like any other.
read -r said < "$message"
case $said in 'partially correct'*) exit 1 ;; esac
case $status in
  0) exit 42 ;;
  1 | 2 | 4 | 8) exit 43 ;;
  7) points=$(sed -n 's/^points \\([^ ]*\\).*/\\1/p' "$message" | tail -n 1)
     case $points in *[1-9]*) ;; *) exit 43 ;; esac
     {score} ;;
esac
exit 1
"""
_POINTS = 'echo "$points" > "$feedback/score.txt"; exit 42'
_PERCENT = (
    'case $points in *[eE]*) exit 1 ;; esac; echo "${points}e-2" > "$feedback/score_multiplier.txt"; exit 42'
)
_ALL_OR_NOTHING = "case $points in 100 | 100.*) exit 42 ;; *) exit 43 ;; esac"

_VERDICTS = ("AC", "WA", "TLE", "RTE")
_FOLDERS = {"AC": "accepted", "WA": "wrong_answer", "TLE": "time_limit_exceeded", "RTE": "run_time_error"}


def add_validators(export: Export) -> None:
    problem = export.problem
    for name, validator in export.input_validators().items():
        if validator.kind == "testlib":
            export.add_folder(
                f"input_validators/{name}", _scripted(export, _VALIDATE, validator=validator.source)
            )
        elif validator.kind == "program":
            export.add_folder(f"input_validators/{name}", validator.source.files)
        else:
            export.add_folder("input_validators", validator.source.files)
    if not export.package.input_validators:
        export.notes.append("there is no input validator, which other tools ask for")
    if len(problem.checkers) > 1:
        raise export.refusal("several output validators")
    given = {"checker": next(iter(problem.checkers), None), "interactor": problem.interactor}
    if sources := {role: source for role, source in given.items() if source}:
        files = next(iter(sources.values())).files
        if problem.protocol == "testlib":
            percent = any(test.checker_score == "percent" for test in problem.root.tests())
            score = _ALL_OR_NOTHING if not problem.scored else _PERCENT if percent else _POINTS
            steps = (_INTERACT if problem.interactor else _READ) + _CHECK * bool(problem.checkers)
            files = _scripted(export, _START + steps + _END, score, **sources)
        export.add_folder("output_validators/validator" if export.legacy else "output_validator", files)


def _scripted(export: Export, body: str, score: str = "", **sources: Source) -> dict[str, bytes]:
    """A program's folder with `build` and `run`. In `body`, {role} is the command of each source."""
    files: dict[str, bytes] = {}
    build, commands = ["#!/bin/sh", "set -e", 'cd "$(dirname "$0")"'], {}
    for role, source in sources.items():
        main = posixpath.basename(source.name)
        own = role + posixpath.splitext(main)[1]
        files |= {own if name == main else name: content for name, content in source.files.items()}
        if main.endswith(C_FAMILY):
            compile = f"-O2 -x c++ -o {role} {shlex.quote(own)}"
            build.append(f"c++ -std=gnu++20 {compile} || c++ -std=gnu++17 {compile}")
            commands[role] = f'"$here/{role}"'
        elif main.endswith(".py") and source.language != "python2":
            commands[role] = f'python3 "$here/{own}"'
        else:
            raise export.refusal(f"{source.name}: its helpers must be in C, C++ or Python 3")
    run = _SCRIPT + body.format(score=score, **commands)
    return files | {"build": "".join(f"{line}\n" for line in build).encode(), "run": run.encode()}


def add_solutions(export: Export, placed: dict[str, Test]) -> None:
    """Each goes in the folder that fits it. In 2025-09, submissions.yaml says just what is asked of it."""
    rules: dict[str, object] = {}
    for solution in export.package.solutions:
        folder = _legacy_folder(export, solution) if export.domjudge else _modern_folder(export, solution)
        if folder is None:
            export.notes.append(f"{solution.path} is left out: no folder of the format fits its verdict")
            continue
        path = _add_source(export, folder, solution)
        rule = _rule(export, solution, placed)
        if folder not in ("accepted", "rejected"):
            rules[folder] = {"permitted": list(_VERDICTS)}  # each solution's own rule is the stricter
        if rule and not (folder == "accepted" and rule == {"permitted": ["AC"]}):
            rules[path] = rule
    if not any(solution.accepted for solution in export.package.solutions):
        export.notes.append("there is no accepted solution, which other tools ask for")
    if not export.domjudge:
        export.add_yaml("submissions/submissions.yaml", rules)


def _add_source(export: Export, folder: str, solution: Solution) -> str:
    """Returns its path below submissions/."""
    files, name = solution.source.files, posixpath.basename(solution.path)
    if list(files) == [name] and solution.source.language == "cpp" and name.endswith(".c"):
        files, name = {f"{name}pp": files[name]}, f"{name}pp"
    if list(files) == [name] and solution.source.language == "python2" and export.domjudge:
        files = {name: b"#!/usr/bin/env python2\n" + files[name]}
    path = f"{folder}/{allowed_name(name.replace('+', 'p'))}"
    while any(f"{taken}/".startswith(f"submissions/{path}/") for taken in export.files):
        path = f"{folder}/other_{posixpath.basename(path)}"
    if list(files) == [name]:
        export.files[f"submissions/{path}"] = files[name]
    else:
        export.add_folder(f"submissions/{path}", files)
    return path


def _verdicts(own: Collection[str]) -> list[str]:
    """The judge's verdicts in the format's terms, which have none for memory or output."""
    spelled = {{"RE": "RTE", "MLE": "RTE"}.get(verdict, verdict) for verdict in own}
    if "OLE" in spelled and not spelled & {"WA", "RTE"}:
        spelled |= {"WA", "RTE"}
    return [verdict for verdict in _VERDICTS if verdict in spelled]


def _asked(export: Export, expectation: Expectation) -> tuple[list[str], list[str]]:
    """What every test may get, and what some test must."""
    permitted, required, final = map(
        _verdicts, (expectation.permitted, expectation.required, expectation.final)
    )
    if final == ["AC"] and (not export.problem.scored or expectation.best_score):
        return final, required
    return permitted, required or ([] if "AC" in final else final)


def _overall(export: Export, solution: Solution) -> tuple[list[str], list[str]]:
    asked = [_asked(export, one) for one in solution.expectations if one.tests is None]
    permitted = [v for v in _VERDICTS if all(v in each for each, _ in asked if each)]
    return permitted, min((each for _, each in asked if each), key=len, default=[])


def _modern_folder(export: Export, solution: Solution) -> str | None:
    if any(expectation.final == ("CE",) for expectation in solution.expectations):
        return None
    _, required = _overall(export, solution)
    if solution.accepted:
        return "accepted"
    if required and "AC" not in required:
        return _FOLDERS[required[0]] if len(required) == 1 else "rejected"
    return "partially_accepted" if export.problem.scored else "other"


def _legacy_folder(export: Export, solution: Solution) -> str | None:
    """The folder of its final verdict, if that is certain."""
    permitted, required = _overall(export, solution)
    finals = [_verdicts(one.final) for one in solution.expectations if one.final]
    if solution.accepted:
        return "accepted"
    if export.problem.scored and any(one.best_score is False for one in solution.expectations):
        return "partially_accepted" if finals == [["AC"]] else None
    if any(one.score and not one.group and Fraction(one.score[0]) > 0 for one in solution.expectations):
        return "partially_accepted"
    if len(finals) == 1 and len(finals[0]) == 1 and finals[0] != ["AC"]:
        return _FOLDERS[finals[0][0]]
    certain = len(required) == 1 and permitted == ["AC", *required] and not export.problem.scored
    return _FOLDERS[required[0]] if certain else None


def _rule(export: Export, solution: Solution, placed: dict[str, Test]) -> dict[str, object]:
    permitted, required = _overall(export, solution)
    rule: dict[str, object] = {"permitted": permitted, "required": required}
    bounds = {one.bounds for one in solution.expectations}
    if ("TLE" not in permitted and "lower" not in bounds) or (required == ["TLE"] and "upper" not in bounds):
        rule["use_for_time_limit"] = False
    for expectation in solution.expectations:
        own: dict[str, object] = {"message": expectation.message}
        if expectation.tests is not None:
            own |= dict(zip(("permitted", "required"), _asked(export, expectation), strict=True))
            names = [name for name, test in placed.items() if test.name in expectation.tests]
            rule[_pattern(names, placed)] = {key: value for key, value in own.items() if value}
        elif not expectation.group:
            scores = [float(Fraction(end)) for end in expectation.score or ()]
            rule |= {key: value for key, value in (own | {"score": scores}).items() if value}
    rule["entrypoint"] = solution.source.entry
    if solution.source.language not in (None, "pypy3", "cpp"):
        rule["language"] = solution.source.language
    return {key: value for key, value in rule.items() if value not in (None, [], {}, list(_VERDICTS))}


def _pattern(names: list[str], placed: Collection[str]) -> str:
    """A pattern of submissions.yaml for just these tests."""
    folder = posixpath.commonpath(names) if names else ""
    if folder and names == [name for name in placed if re.match(f"{re.escape(folder)}(/|$)", name)]:
        return folder
    return f"{{{','.join(names)}}}"
