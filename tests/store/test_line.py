from collections import Counter

from judged.store import accounts, queue, submissions
from judged.store.line import ADVANCE_SECONDS
from judged.store.submissions import SubmissionFilter
from tests.store.filled import add, claim, judge_next, start


def test_a_flood_from_one_user_does_not_delay_another(db, line):
    for _ in range(200):
        add(db, "flood")
    for _ in range(5):
        judge_next(db, line)
    other = add(db, "other")
    assert line.position(other) == 1
    assert judge_next(db, line) == other


def test_users_take_turns_and_each_keeps_their_own_order(db, line):
    a, b, c = ([add(db, owner) for _ in range(count)] for owner, count in (("a", 3), ("b", 1), ("c", 2)))
    expected = [a[0], b[0], c[0], a[1], c[1], a[2]]
    assert sorted(expected, key=line.position) == expected
    line.rebuild()
    assert [judge_next(db, line) for _ in expected] == expected


def test_a_user_who_always_has_one_more_cannot_starve_a_backlog(db, line):
    backlog = {add(db, "backlog") for _ in range(10)}
    served = []
    for _ in range(10):
        add(db, "eager")
        served.append(judge_next(db, line))
    assert len(backlog.intersection(served)) == 5


def test_rejudges_and_sample_runs_wait_behind_a_real_submission(db, line):
    for _ in range(200):
        add(db, "earlier")
        judge_next(db, line)
    start(db, problems=("sum",))
    runs = [add(db, "a", mode="run") for _ in range(30)]
    practice, contest = add(db, "b"), add(db, "c", lane="contest")
    assert [judge_next(db, line) for _ in range(33)] == [contest, practice, *runs, 1]


def test_turns_go_by_the_worker_time_that_each_has_used(db, line):
    costs, used = {"slow": 10, "quick": 1}, Counter()
    owners = {add(db, owner): owner for owner in costs for _ in range(60)}
    for _ in range(55):
        owner = owners[judge_next(db, line)]
        line.charge("practice", owner, costs[owner] - ADVANCE_SECONDS)
        used[owner] += costs[owner]
    assert used == {"slow": 50, "quick": 50}


def test_neither_idleness_nor_a_busy_past_counts_for_long(db, line):
    add(db, "busy")
    judge_next(db, line)
    line.charge("practice", "busy", 1000)
    for _ in range(100):
        add(db, "steady")
    for _ in range(50):
        judge_next(db, line)
    late = {add(db, owner): owner for owner in ("busy", "idle") for _ in range(20)}
    served = Counter(late.get(judge_next(db, line), "steady") for _ in range(30))
    assert max(served.values()) - min(served.values()) <= 3, served


def test_one_user_may_have_every_idle_worker(db, line):
    own = [add(db, "a") for _ in range(8)]
    assert [claim(db, line).id for _ in own] == own


def test_a_sample_run_is_not_starved_by_long_submissions(db, line):
    for _ in range(10):
        add(db, "long")
    run, served = add(db, "other", mode="run"), []
    for _ in range(3):
        served.append(judge_next(db, line))
        line.charge("practice", "long", 3)
    assert served == [1, 2, run]


def test_a_job_whose_worker_died_goes_first(db, line):
    first, *_ = [add(db, f"user{n}") for n in range(5)]
    assert judge_next(db, line, "IE") == first
    assert line.position(first) == 1


def test_deleting_an_account_takes_its_jobs_out_of_the_line(db, line):
    gone, stays = add(db, "a"), add(db, "b")
    assert accounts.delete(db, accounts.find(db, "name", "a")) == 1 and submissions.get(db, gone) is None
    assert (line.position(gone), line.position(stays)) == (None, 1)
    assert db.execute("SELECT submission FROM sources").fetchall() == [(stays,)]


def test_the_work_of_a_claim_and_of_a_history_page_does_not_grow_with_the_table(db, line):
    def steps():
        counted = []
        mine = add(db, "mine", "other", contest="final", team="t")
        db.set_progress_handler(lambda: bool(counted.append(1)), 1)
        judge_next(db, line)
        queue.oldest_ms(db, "practice"), queue.holding(db), queue.dead_letters(db, 20), queue.held(db)
        account = submissions.get(db, mine).account
        for matching in (
            SubmissionFilter(account=account),
            SubmissionFilter(account=account, problem="other"),
            SubmissionFilter(problem="other"),
            SubmissionFilter(account=account, contest="final"),
            SubmissionFilter(contest="final"),
            SubmissionFilter(contest="final", team="t"),
            SubmissionFilter(contest="final", team="t", problem="sum"),
            SubmissionFilter(account=account, problem="sum"),
            SubmissionFilter(),
        ):
            submissions.page(db, matching, None, 1)
        db.set_progress_handler(None)
        return len(counted)

    few = steps()
    with db:
        for number in range(3000):
            add(db, f"user{number % 50}", contest="final", team=str(number % 50))
        for _ in range(1500):
            judge_next(db, line)
    assert steps() < 1.5 * few
