"""Quality and speed of `judge similar`, through the command.

python -m tests.benchmarks.similarity [--conplag DIR] [--soco DIR] [--packages DIR] [--submissions N]
"""

import argparse
import csv
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import combinations
from pathlib import Path

import msgspec
import numpy as np

from judged.similarity.model import DEFAULT_MIN_SCORE
from judged.source import Source
from judged.store import contests
from judged.store.database import connect
from judged.store.submissions import Work
from tests.daemon.contests.arena import zipped
from tests.daemon.contests.crowd import fill
from tests.served import Served, write_problem
from tests.similarity.programs import STYLES, disguise, functions, program, solution, write

SIMILAR = [sys.executable, "-c", "from judge.main import main; main()", "similar"]


def measure(command):
    """Standard output, wall seconds, CPU seconds and peak MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return output, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def scores(output):
    return {frozenset((pair["a"], pair["b"])): pair["score"] for pair in json.loads(output)["pairs"]}


def all_scores(folders):
    return scores(measure([*SIMILAR, *folders, "--json", "--min-score", "0"])[0])


def average_precision(found, labels):
    """An unlisted pair scores 0. Equal scores form one step, as in scikit-learn."""
    values = np.array([found.get(pair, 0) for pair in labels])
    copied = np.array(list(labels.values()))
    return np.mean([copied[values >= value].mean() for value in values[copied]])


def conplag(folder, work, splits):
    """The command gets every raw file, a folder for each problem, and no labels. Returns the folders."""
    labels = {}
    with (folder / "labels.csv").open() as table:
        for row in csv.DictReader(table):
            pair = f"{row['sub1']}_{row['sub2']}"
            (problem := work / row["problem"]).mkdir(parents=True, exist_ok=True)
            files = [shutil.copy(file, problem) for file in (folder / "version_1" / pair).iterdir()]
            labels[pair] = frozenset(map(str, files)), row["verdict"] == "1"
    problems = sorted(work.iterdir())
    runs = {
        "all problems in one run": all_scores(problems),
        "each problem alone": {pair: x for problem in problems for pair, x in all_scores([problem]).items()},
    }
    for split in splits:
        listed = (folder / f"{split}_pairs.csv").read_text().split()
        chosen = dict(labels[pair] for pair in listed if pair in labels)
        if len(chosen) < len(listed):
            print(f"ConPlag: left out {len(listed) - len(chosen)} of the {split} pairs, for lack of a label")
        target = " (target 0.93; JPlag 2.12 0.841)" if split == "test" else ""
        for name, found in runs.items():
            precision = average_precision(found, chosen)
            print(f"ConPlag, {len(chosen)} {split} pairs, {name}: average precision {precision:.3f}{target}")
    return problems


def soco(folder, work, training_only):
    """Every pair that is not listed is a negative. Files that copies link are in the same half."""
    names = sorted(os.listdir(folder / "java"))
    copies = {frozenset(line.split()) for line in (folder / "SOCO14-java.qrel").read_text().splitlines()}
    linked = {name: {name} for name in names}
    for pair in copies:
        group = set().union(*map(linked.get, pair))
        linked |= dict.fromkeys(group, group)
    groups = {tuple(sorted(group)) for group in linked.values()}
    groups = sorted(groups, key=lambda group: (-len(group), hashlib.sha256(group[0].encode()).hexdigest()))
    parts = {"the training half": groups[::2], "the other half": groups[1::2], "all (target 0.95)": groups}
    for number, (part, chosen) in enumerate(list(parts.items())[: 1 if training_only else None]):
        (problem := work / str(number)).mkdir(parents=True)
        files = [shutil.copy(folder / "java" / name, problem) for group in chosen for name in group]
        labels = {
            frozenset(pair): {Path(file).name for file in pair} in copies for pair in combinations(files, 2)
        }
        found = all_scores([problem])
        listed = [labels[pair] for pair, score in found.items() if score >= DEFAULT_MIN_SCORE]
        print(
            f"SOCO, {part}, {len(files)} files: average precision {average_precision(found, labels):.3f}; "
            f"the default list has {sum(listed)} of {sum(labels.values())} copies "
            f"and {listed.count(False)} other pairs"
        )


def jury_solutions(folder, work):
    """Disguised copies against all pairs of accepted solutions, although a few of those share an author."""
    labels = {}
    for number, accepted in enumerate(sorted(folder.glob("**/submissions/accepted"))):
        originals = []
        for file in sorted(accepted.iterdir()):
            extension = file.suffix[1:].replace("cc", "cpp")
            if extension in STYLES and file.is_file():
                text = file.read_text(errors="replace")
                copy = disguise(text, extension, number, junk=0.5)
                problem = write(work / str(number), {file.name: text, f"copy-{file.name}": copy})
                name = str(problem / file.name)
                labels[frozenset((name, str(problem / f"copy-{file.name}")))] = True
                labels |= {frozenset((name, it)): False for it in originals if it.endswith(file.suffix)}
                originals.append(name)
    found = all_scores(sorted(work.iterdir()))
    copies = sum(labels.values())
    print(
        f"Jury solutions, {copies} disguised copies and {len(labels) - copies} other pairs in one language: "
        f"average precision {average_precision(found, labels):.3f}"
    )


def beside_copydetect(problem, work):
    peer = shutil.which("copydetect")
    if not peer:
        print("copydetect: skipped, not on PATH")
        return
    # A high display threshold keeps the peer's report as short as ours.
    commands = (
        [*SIMILAR, problem, "--html", work / "report"],
        [peer, "-t", problem, "-d", "0.9", "-a", "-O", work / "peer.html"],
    )
    ours, theirs = (min(measure(command)[1] for _ in range(3)) for command in commands)
    print(
        f"{len(list(problem.iterdir()))} files with a report: {ours:.2f} s, copydetect {theirs:.2f} s, "
        f"{theirs / ours:.1f} times as fast (target 2)"
    )


def made_up(count):
    """Programs on one of 50 templates, of which one in 100 is a disguised copy of the one before."""
    rng = random.Random(0)
    templates = [(functions(10**6 + n, "java", 1), functions(10**7 + n, "java", 2)) for n in range(50)]
    texts = []
    for number in range(count):
        used, unused = rng.choice(templates)
        if number % 100 == 99:
            texts.append(disguise(texts[-1], "java", number, junk=0.3))
        else:
            texts.append(program("java", used | functions(number, "java"), unused))
    return texts


def contest(texts):
    """Through a daemon. One problem in one language is the worst case. Each team submits 20 times."""
    teams = len(texts) // 200 * 10 + 1  # no multiple of 100, so each copy is between two other teams
    with Served() as daemon:
        listed = [{"id": "p", "label": "A"}]
        settings = {"start_time": "-6h", "duration": "5h"}
        daemon.ok("POST", "/v1/contests", {"id": "cup", "settings": settings, "problems": listed})
        daemon.ok("PUT", "/v1/contests/cup/problems/p", zipped(write_problem(daemon.folder / "p")))
        daemon.ok("POST", "/v1/contests/cup/open", {})
        daemon.stop()
        with closing(connect(daemon.data / "judge.db")) as db:
            fill(db, contests.get(db, "cup"), teams, len(texts), span_ms=5 * 3_600_000)
            works = (Work(Source({"Program.java": text.encode()}, "java")) for text in texts)
            with db:
                db.execute("UPDATE submissions SET language = 'java', team = 't' || (id % ?)", (teams,))
                db.executemany(
                    "INSERT INTO sources VALUES (?, ?)", enumerate(map(msgspec.msgpack.encode, works), 1)
                )
        daemon.start()
        output, wall, cpu, memory = measure(
            [*SIMILAR, "--contest", "cup", "--socket", daemon.socket, "--json"]
        )
    found = scores(output).keys()
    planted = {frozenset((str(id - 1), str(id))) for id in range(100, len(texts) + 1, 100)}
    print(
        f"--contest with {len(texts):,} submissions: {wall:.1f} s ({cpu:.1f} s CPU), {memory:.0f} MiB, "
        f"{len(found & planted)} of {len(planted)} copies found, {len(found - planted)} other pairs "
        "(target: 100,000 in 120 s)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--conplag", type=Path, help="the folder with labels.csv and version_1")
    parser.add_argument("--soco", type=Path, help="the folder with SOCO14-java.qrel and java")
    parser.add_argument("--training-only", action="store_true", help="leave the held-out pairs unseen")
    parser.add_argument("--packages", type=Path, help="a folder with problem packages below it")
    parser.add_argument("--submissions", type=int, default=20_000, help="in the larger contest; 0 for none")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if args.conplag:
            splits = ["train"] if args.training_only else ["train", "test"]
            problems = conplag(args.conplag, work / "conplag", splits)
            largest = max(problems, key=lambda problem: len(list(problem.iterdir())))
        else:
            print("ConPlag: skipped, no --conplag folder")
            largest = write(work / "made", {f"{n}.java": solution(n, "java") for n in range(112)})
        if args.soco:
            soco(args.soco, work / "soco", args.training_only)
        if args.packages:
            jury_solutions(args.packages, work / "jury")
        beside_copydetect(largest, work)
        if args.submissions:
            texts = made_up(args.submissions)
            contest(texts[: len(texts) // 4])
            contest(texts)


if __name__ == "__main__":
    main()
