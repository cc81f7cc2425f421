"""The grade book of 1,000 students and 30 assignments, each of three problems with two tries on average."""

import random
import statistics
import time
from contextlib import closing

import apsw
import psutil

from tests.daemon.contests.arena import START
from tests.served import write_problem
from tests.web.site import PASSWORD, Site, launched

STUDENTS, ASSIGNMENTS, TRIES = 1000, 30, (0, 1, 1, 2, 2, 3, 5)
PAGE = "/courses/cs1"
_SUBMIT = """INSERT INTO submissions (
    account, problem, version, language, mode, lane, owner, contest, team, created_ms, queued_ms, state,
    verdict
) VALUES (?, ?, ?, 'c', 'submit', 'contest', '', ?, ?, ?, 0, 'done', ?)"""


def class_list(count):
    logins = [
        {"username": f"s{n:04}", "name": f"Student {n}", "team_id": f"s{n:04}", "student_number": f"9{n:05}"}
        for n in range(count)
    ]
    teams = [{"id": login["team_id"]} for login in logins]
    return {"students": {"roster": {"teams": teams, "logins": logins}, "passwords": "none"}}


def stage(site):
    """Results are written straight into the database, a tenth of them late. Returns how many."""
    site.ok("PUT", "/v1/courses/cs1", class_list(STUDENTS))
    problems = [write_problem(site.folder / "packages" / name) for name in ("pa", "pb", "pc")]
    for number in range(1, ASSIGNMENTS + 1):
        site.contest(f"lab{number}", (), problems, course="cs1", scoring="score", late="1d=80%", freeze="0")
    site.stop()
    chance = random.Random(1)
    with closing(apsw.Connection(str(site.data / "judge.db"))) as db, db:
        versions = db.execute(
            "SELECT problem, max(id) FROM versions WHERE problem != 'sum' GROUP BY 1"
        ).fetchall()
        members = db.execute(
            "SELECT account, contest, team FROM members WHERE contest LIKE 'lab%'"
        ).fetchall()
        runs = [
            (
                account,
                *version,
                contest,
                team,
                START + chance.randrange(110 * 60_000),
                chance.choice(("AC", "WA")),
            )
            for account, contest, team in members
            for version in versions
            for _ in range(chance.choice(TRIES))
        ]
        db.executemany(_SUBMIT, runs)
    site.at(2000)
    return len(runs)


def timed(site, what, action, times=5):
    process, seconds = psutil.Process(site.process.pid), []
    cpu = sum(process.cpu_times()[:2])
    for _ in range(times):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    spent = (sum(process.cpu_times()[:2]) - cpu) / times
    print(f"{what}: {statistics.median(seconds):.2f} s, {spent:.2f} s of the daemon's CPU", flush=True)


def main():
    with Site() as site:
        print(f"{STUDENTS:,} students, {ASSIGNMENTS} assignments, {stage(site):,} submissions")
        site.start()
        timed(site, "In the moment after a restart", lambda: site.get("/v1/courses/cs1/grades"), 1)
        lecturer = site.visitor("lecturer", "admin")
        timed(site, "The page, with its first 200 students (target: 1 s)", lambda: lecturer.text(PAGE))
        timed(site, "All of it as JSON", lambda: lecturer.text("/v1/courses/cs1/grades"))
        timed(site, "The workbook", lambda: lecturer.get(f"{PAGE}/grades.xlsx"), 1)
        student = site.visitor("s0007")
        timed(site, "A student's front page", lambda: student.text("/"))
        with launched() as browser:
            page = browser.new_page()
            page.request.post(f"{site.url}/login", form={"name": "lecturer", "password": PASSWORD})
            timed(site, "The page, drawn in Chromium (target: 1 s)", lambda: page.goto(site.url + PAGE), 3)
            assert page.locator(".grades td").count() == 200 * (ASSIGNMENTS + 1)
        timed(
            site, "Adding a student", lambda: site.ok("PUT", "/v1/courses/cs1", class_list(STUDENTS + 1)), 1
        )
        timed(site, "The page just after that", lambda: lecturer.text(PAGE), 1)


if __name__ == "__main__":
    main()
