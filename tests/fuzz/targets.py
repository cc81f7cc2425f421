"""The parsers that are fuzzed, each with samples. A target takes bytes, and writes in the working folder.

It returns False for a clear refusal. Each imports what it needs, since instrumenting a module takes time.
"""

import io
import json
import os
import tarfile
import tempfile
import zipfile
from pathlib import Path

import msgspec

from judged.errors import InputError
from tests.packages.making import MODERN, icpc, write

TARGETS = {}
NOW = 1_900_000_000_000


def target(*samples, refusals=InputError):
    def add(function):
        def run(data):
            try:
                function(data)
            except refusals:
                return False
            return True

        TARGETS[function.__name__] = run, [one.encode() if isinstance(one, str) else one for one in samples]
        return run

    return add


def saved(name, data):
    Path(name).write_bytes(data)
    return Path(name)


def package(name, files, changed):
    """A package that is written once, with these files written again."""
    return write(Path(name), changed if Path(name).exists() else files | changed)


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED * name.endswith(".c"))
    return packed.getvalue()


def text(data):
    return data.decode(errors="replace")


def sendable(value):
    """What a command has read must get through the API unchanged."""
    assert msgspec.json.decode(msgspec.json.encode(value), type=type(value)) == value


@target(
    'Class of 2031\n\nUsername;Name;E-mail;Team;Group;Hidden\nann;"Ash, Änn";a@x.org;Otters;A, B;no\n'
    "Total: 1\n",
    'Student,ID,SIS User ID,SIS Login ID,Section\n Points Possible,,,,\n"Birch, Bo",2,0012,bo,A\n',
    "accounts\t1\nteam\tOtters\tteam-007\tpw\njudge\tJo\tjo\tpw\n",
    "File_Version\t2\n1\t77\t3\tOtters\tThe University\tUni\tSWE\tINST-1\n",
)
def class_list(data):
    from judged.contest.roster import read_roster

    sendable(read_roster(saved("list.csv", data)))


@target(
    """<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>Login</v></c><c r="B1" t="str"><v>Team</v></c>
</row><row r="2"><c r="A2"><v>41007</v></c><c r="B2" t="str"><v>O</v></c></row><row r="3"><c r="A3" t="b">
<v>1</v></c></row></sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells></worksheet>"""
)
def workbook(data):
    from judged.contest.grades import as_workbook
    from judged.contest.roster import read_roster

    if not Path("blank.xlsx").exists():
        saved("blank.xlsx", as_workbook({"List": []}))
    with zipfile.ZipFile("blank.xlsx") as blank:
        files = {name: blank.read(name) for name in blank.namelist()} | {"xl/worksheets/sheet1.xml": data}
    sendable(read_roster(saved("list.xlsx", zipped(files))))


@target(
    "- {id: a, username: team1, password: x, type: team, team_id: 1}\n- {username: jo, type: judge}\n",
    '[{"id": "1", "name": "O", "group_ids": ["g"], "organization_id": "u", "hidden": false,'
    ' "location": {"x": 1.5, "y": 2, "rotation": 90, "description": "A1"}}]',
    "groups:\n- &g {id: g, name: G, visible: no}\n- {<<: *g, id: h}\norganizations:\n"
    "- {id: u, country: se}\n",
)
def registration(data):
    from judged.contest.roster import read_roster

    sendable(read_roster(saved("teams.yaml", data)))


@target(
    'Student,ID,SIS Login ID,Lab 1 (77),Current Score\n Points Possible,,,10.00,x\n"Ash, Ä",1,ann,"4,5",\n',
    '"First name";"Email address";"Assignment: Lab 1 (Real)"\r\nAnn;ann@x.org;-\r\nBo;bo@x.org;1.000,50',
    "OrgDefinedId,Lab 01 Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator\n#0011,3,#\n",
)
def grade_export(data):
    from judged.contest.campus import fill
    from judged.contest.gradebook import Assignment, Grade, GradeBook, GradeRow
    from judged.contest.model import Member

    row = GradeRow(Member("ann", "Ann", "ann", "0011", "ann@x.org"), [Grade(50, "50"), Grade(1, "1")], 51)
    book = GradeBook("cs", "CS", [Assignment(f"lab{n}", f"Lab {n}", 0, "200") for n in (1, 2)], [row])
    once, _ = fill(saved("grades.csv", data), book)
    try:
        assert fill(saved("grades.csv", once), book)[0] == once, "filling it again changes it"
    except InputError as error:
        raise AssertionError(f"its own output is refused: {error}") from None


@target(
    "id: cup\nname: Cup\nstart_time: 2031-03-14T09:00:00+01:00\nend_time: +5:00:00\npenalty_time: 20\n"
    "scoreboard_freeze_time: +4:00:00\nmedals: {gold: 1, categories: [a]}\n"
    "languages: [{name: GNU C++ (Unix)}]\n"
    "problems:\n- {id: sum, label: A, rgb: '#f80', ordinal: 1, time_limit: 1.5}\n",
    "start: now\nduration: 7d\nscoring: score\nlate: [{until: 1d, credit: 80%}]\nweights: {A: 1/3}\n"
    "freeze: 1h\n"
    "networks: 10.1.0.0/16\ntime_allowed: 90m\nlanguage_multipliers: python3=3\ncourse: cs\nmedals: 1,2,3\n",
)
def contest_yaml(data):
    from judged.contest.editing import configure
    from judged.contest.folder import read_folder
    from judged.contest.model import Contest
    from judged.contest.problems import check_problems
    from judged.contest.settings import shown_settings

    folder = package("cup", {"sum/x": ""}, {"contest.yaml": data})
    found = read_folder(folder, [folder / "sum"], NOW)
    check_problems(problems := tuple(one.problem for one in found.problems))
    contest = configure(Contest(id="x", name="x", duration_ms=0, problems=problems), found.settings, NOW)
    sendable(contest)
    list(shown_settings(contest))


@target("5:00:00.5", "1h 30m", "+10m", "14:00", "2031-03-14T09:00:00+01:00", "2031-03-30 04:30 Europe/Berlin")
def times(data):
    from contextlib import suppress

    from judged.contest import times

    with suppress(InputError):
        ms = times.parse_penalty(text(data))
        assert times.parse_duration(times.reltime(ms)) == ms
        return
    ms = times.parse_moment(text(data), NOW)
    assert times.parse_moment(times.abstime(ms), NOW) == ms and times.spoken_moment(ms)


@target(
    "solution: /submissions/accepted/a.py\nretries: 2\ngenerators: {g: [g.py]}\ndata:\n  sample:\n    data:\n"
    "    - one: {in: '1', ans: {link: in}, yaml: {a: [b]}}\n  secret:\n    test_group.yaml: {a: {b: c}}\n"
    "    include: [one]\n    data:\n    - r: g.py {seed} 'a b' {{n}}\n"
    "    - c: {copy: m, match: {in: '^1{1,2}$'}}\n"
    "    - g: {data: {k: {generate: 'g.py {count}', count: 4..=6}, l: {generate: g, count: [2, 5]}}}\n"
)
def generators_yaml(data):
    from judged.generate import read_plan
    from judged.generate.plan import is_needed
    from judged.packages.loading import open_package

    files = icpc(MODERN + "constants: {n: 5}\n", {"generators/g.py": "print(1)", "generators/m.in": "1\n"})
    reader = open_package(package("ruled", files, {"generators/generators.yaml": data}), Path())
    is_needed(reader, plan := read_plan(reader))
    for name in {rule.generator for rule in plan.rules} - {""}:
        plan.program(name)


@target(
    """<problem><names><name language="english" value="Sum"/></names><judging input-file="a.in">
<testset name="tests">
<time-limit>1500</time-limit><memory-limit>67108864</memory-limit><test-count>2</test-count>
<input-path-pattern>tests/%02d</input-path-pattern><answer-path-pattern>tests/%02d.a</answer-path-pattern>
<tests>
<test group="b" points="60" sample="true"/><test group="a" points="12.5" cmd="g 'a b'" from-file="1"/>
</tests><groups>
<group name="b" points-policy="complete-group"><dependencies><dependency group="a"/></dependencies></group>
</groups>
</testset></judging><statements><statement language="english" path="s/p.tex"/></statements><files><resources>
<file path="g.cpp"/></resources><executables><executable><source path="g.cpp"/></executable></executables>
</files>
<assets><checker type="testlib"><source path="g.cpp" type="cpp.g++17"/></checker><validators><validator>
<source path="g.cpp"/><testset><test-count>1</test-count><input-path-pattern>tests/%02d</input-path-pattern>
<tests><test verdict="valid"/></tests></testset></validator></validators><solutions><solution tag="main">
<source path="g.cpp" type="cpp.g++17"/></solution></solutions></assets></problem>"""
)
def problem_xml(data):
    from judged.generate import read_plan
    from judged.packages.loading import open_package, read_package

    files = dict.fromkeys(("tests/01", "tests/01.a", "tests/02", "tests/02.a", "g.cpp", "s/p.tex"), "1\n")
    reader = open_package(package("polygon", files, {"problem.xml": data}), Path())
    sendable(read_package(reader, Path()).problem)
    plan = read_plan(reader)
    for name in {rule.generator for rule in plan.rules} - {""}:
        plan.program(name)


@target(
    MODERN
    + "type: scoring\nlimits: {time_limit: 1.5, memory: 256, time_multipliers: {ac_to_time_limit: 2}}\n"
    "embargo_until: 2030-01-31\nconstants: {n: {value: 1, tex: x}}\nlanguages: [c]\nlicense: cc0\n"
    "feedback: full\n"
    "#=\nmax_score: 100\nscore_aggregation: min\nrequire_pass: sample\n"
    "output_validator_args: [float_tolerance, 1e-6]\n"
    "#=\naccepted/*: {permitted: [AC], score: [1, 100], use_for_time_limit: false, secret: "
    "{required: [AC]}}\n",
    "name: {en: Sum}\ntype: scoring\nvalidator_flags: case_sensitive\ngrading: {objective: min}\n"
    "#=\non_reject: continue\naccept_score: 5\nrange: 0 inf\ngrader_flags: first_error avg\n#=\n",
)
def problem_yaml(data):
    from judged.packages import load

    settings, group, solutions, *_ = [*data.split(b"#=\n"), b"", b""]
    modern = b"2025" in settings
    changed = {"problem.yaml": settings, "submissions/submissions.yaml": solutions}
    changed[f"data/secret/{'test_group' if modern else 'testdata'}.yaml"] = group
    files = icpc(MODERN * modern, {"submissions/accepted/a.py": "1"})
    sendable(load(package(f"icpc{modern}", files, changed), Path(), checking=True).problem)


@target(zipped({f"sum/{name}": content for name, content in icpc(MODERN, {"a.c": "int a;"}).items()}))
def package_zip(data):
    from judged.packages import load

    with tempfile.TemporaryDirectory(dir=".") as work:
        sendable(load(saved("sum.zip", data), Path(work)).problem)


def _layer():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=tarfile.PAX_FORMAT) as archive:
        for name, kind, link in (
            ("bin", tarfile.DIRTYPE, ""),
            ("bin/sh", tarfile.REGTYPE, ""),
            ("bin/ä", tarfile.SYMTYPE, "../../bin/sh"),
            ("l", tarfile.LNKTYPE, "bin/ä"),
            ("bin/.wh.old", tarfile.REGTYPE, ""),
        ):
            header = tarfile.TarInfo(name)
            header.type, header.linkname, header.mtime = kind, link, 1.5 if name == "bin/sh" else 1
            archive.addfile(header)
    return packed.getvalue().rstrip(b"\0").replace(b"\0" * 32, b"\xfe")


@target(_layer())
def image_layer(data):
    from judged.images.tree import FileTree

    whole = bytearray(data.replace(b"\xfe", b"\0" * 32) + b"\0" * 2048)  # so that few mutations hit padding
    for at in range(0, len(whole) - 512, 512):
        if whole[at + 257 : at + 262] == b"ustar":
            whole[at + 148 : at + 156] = b"%06o\0 " % tarfile.calc_chksums(bytes(whole[at : at + 512]))[0]
    with tempfile.TemporaryFile() as contents, tempfile.TemporaryDirectory(dir=".") as folder:
        tree, top = FileTree(contents), Path(folder, "files").resolve()
        tree.add_archive(saved("layer.tar", whole), layer=True)
        tree.head("bin/sh")
        tree.write(Path(folder, "image.tar"))
        tree.unpack(top)
        assert all(Path(os.path.realpath(path)).is_relative_to(top) for path in top.rglob("*"))


@target("def mean(values: list[list[float]], n: int, s: str) -> bool:")
def signature(data):
    from judged.functions.exercise import exercise_files
    from judged.functions.signature import parse_signature

    for name, content in exercise_files(parse_signature(text(data))).items():
        if name.endswith("solution.py"):
            compile(content, name, "exec")


def _statement(format, data):
    from judged.statements.convert import convert
    from judged.statements.model import Draft

    try:
        html = convert(Draft(format, text(data), {"a.png": b""}, "/")).html
    except ValueError as error:  # its message is shown to the setter
        assert any(said in str(error) for said in ("never", "too long")), error
        raise InputError from None
    assert "<script" not in html and "\0" not in html


@target(
    r"\newcommand{\f}[2][x]{#1^{#2}}\def\g#1{#1}\newenvironment{e}{(}{)} $\f{2}$ \begin{e}\g a\end{e} % note",
    r"\section*{In}\label{s} $\text{if $n$} \foo$ \[a\\b\tag{1}\] \verb|%| \char65 \symbol{66} \ref{s} \"o",
    r"\begin{enumerate}[start=2]\item[a] \textcolor{red}{b}\footnote{c}\item{\color{blue}d}\end{enumerate}",
    r"\begin{tabular}{*{2}{c}p{1cm}}\multicolumn{2}{c}{a}&\multirow{2}{*}{b}\\\end{tabular}\iffalse x\fi",
    r"\begin{figure}\includegraphics[width=5cm]{a}\caption{c}\end{figure}\illustration{0.3}{a.png}{c} --",
    r"\begin{align}a&=b\label{e}\end{align}\eqref{e}\begin{verbatim}v\end{verbatim}\href{http://a/%20}{b}",
    refusals=(InputError, RecursionError),
)
def latex(data):
    _statement("tex", data)


@target(
    "# In\n\nIt costs $5 or $10, $a_i \\le \\text{b}$ and `$x`[^1].\n\n$$\n"
    "\\begin{align}a\\label{e}\\end{align}\n$$\n\n"
    "| a | b |\n|--:|---|\n| $\\verb|%|$ | ![c](a.png) |\n\n- <b>d</b> [e](http://f)\n\n{{nextsample}}\n"
    "\n[^1]: g\n",
    refusals=(InputError, RecursionError),
)
def markdown(data):
    _statement("md", data)


_NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["a = 1\n"]}], "metadata": {}})
_FEED = '{"type": "submissions", "data": {"id": "1", "time": "2031-03-14T09:00:00Z"}}\n'


@target(
    zipped(
        {
            "Ann_1_assignsubmission_file/a.c": "int a;",
            "Bo_2_assignsubmission_file_b.zip": zipped({"b.py": "b"}),
        }
    ),
    zipped({"ann_1_10001_a-1.ipynb": _NOTEBOOK, "bo_LATE_2_10002_a.py": "b = 2"}),
    zipped({"event-feed.ndjson": _FEED, "sources/A/ann/1-AC/a.py": "a = 1"}),
    _NOTEBOOK,
)
def download(data):
    from judged.similarity.downloads import Downloads

    reader = Downloads()
    path = saved("week.zip" if data.startswith(b"PK") else "a.ipynb", data)
    msgspec.json.encode([reader.read(path), reader.skipped])


@target(
    "#include <a>\n#define F(x) x\n#if 0\n#endif\ntemplate<class T> int f(T a) { /* c */ return "
    "R\"(a)\" + 'b'; } // d\n",
    "import a\n@b\nclass C:\n\tdef f(x):\n\t\treturn f'''{x}''' # c\nx = lambda: [1.5, \"s\\\"\"] \\\n",
    'fun <T> T.f() = `a` /* /* */ */ r#"b"# {- c -} =begin\n<<~A\nA\n x = /y/ @"z" throws a, b\n'
    "main = f 'c'\n",
)
def lexer(data):
    from judged.similarity.corpus import Corpus
    from judged.similarity.model import HandIn
    from judged.similarity.report import evidence

    name = "a." + ["c", "java", "cs", "kt", "go", "rs", "js", "py", "rb", "hs", "txt"][len(data) % 11]
    corpus = Corpus(HandIn("p", author, author, {name: data}) for author in "ab")
    for pair in corpus.compare(0).pairs:
        evidence(corpus, pair)


@target(zipped({"a.c": "int a;", "b/ä.py": "b"}))
def clics_submission(data):
    from judged.contest.archive import plainly_named, zipped
    from judged.services.clics import _unzipped
    from judged.source import Source

    files = plainly_named(Source(_unzipped(data)))
    assert _unzipped(b"".join(zipped(files.items(), NOW))) == files


@target(
    "\n".join(
        json.dumps({"type": kind, "id": data.get("id"), "data": data})
        for kind, data in {
            "contest": {
                "id": "c",
                "name": "C",
                "duration": "5:00:00",
                "scoreboard_type": "score",
                "penalty_time": 20,
            },
            "state": {"started": "2031-03-14T09:00:00Z", "ended": "2031-03-14T14:00:00Z"},
            "judgement-types": {"id": "AC", "solved": True},
            "problems": {"id": "p", "label": "A", "max_score": 100},
            "teams": {"id": "t", "name": "T", "group_ids": ["g"], "extra_time": "0:10:00"},
            "submissions": {"id": "1", "problem_id": "p", "team_id": "t", "contest_time": "0:01:00"},
            "judgements": {"id": "1", "submission_id": "1", "judgement_type_id": "AC", "score": 33.5},
        }.items()
    )
)
def clics_feed(data):
    from judged.contest.clics.audit import audit
    from judged.contest.clics.scoreboard import scoreboard
    from judged.contest.standings import leaderboard

    ranked = audit(data.splitlines())
    list(scoreboard(ranked.board, ranked.now_ms, ranked.state))
    msgspec.json.encode(leaderboard(ranked.board, ranked.now_ms))


_JUDGEMENT = {"verdict": "AC", "score": 0.5, "exact_score": "1/2", "runtime_ms": 7}


@target(
    msgspec.msgpack.encode(
        [{"type": "Alive", "load": 0.5}, {"type": "Fetch", "number": 1, "pieces": [["a" * 64, 0, 9]]}]
    ),
    msgspec.msgpack.encode([{"type": "Judged", "id": 1, "token": 1, "judgement": _JUDGEMENT}]),
    refusals=(ValueError, RecursionError),
)
def fleet_message(data):
    from judged.fleet import wire

    batch = wire.Assembly().add(
        b"\3" + msgspec.msgpack.encode(wire.Batch("1", "s", msgspec.Raw(data or b"\xc0")))
    )
    for message in wire.decode_upward(batch.messages):
        if judgement := getattr(message, "judgement", None):
            wire.check_judgement(judgement)
            sendable(judgement)


@target("points 12.5 well done\n", "0.25\n", "1/3", "1e-3", "wrong answer 0x1f\nMemoryError\n", refusals=())
def checker_output(data):
    from contextlib import suppress

    from judged.judging.groups import parse_score
    from judged.judging.verdicts import FEEDBACK, ruling_of
    from judged.sandbox import Outcome

    files = {f"{FEEDBACK}/{name}.txt": data for name in ("score", "judgemessage", "teammessage")}
    used = {
        "cpu_ms": 1,
        "wall_ms": 1,
        "memory_kb": 1,
        "stopped": None,
        "out_of_memory": False,
        "starved": False,
    }
    for protocol, code in ("icpc", 42), ("icpc", 1), ("testlib", 7):
        outcome = Outcome(exit_code=code, signal=None, stdout=b"", stderr=data, files=files, **used)
        msgspec.json.encode(ruling := ruling_of(outcome, protocol, "checker"))
        with suppress(ValueError):
            float(parse_score(ruling.score or "0"))
