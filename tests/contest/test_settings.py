import time

import pytest
from msgspec.structs import replace

from judged.contest.editing import configure
from judged.contest.folder import read_folder
from judged.contest.model import MINUTE, Contest
from judged.contest.problems import check_problems
from judged.contest.settings import shown_settings
from judged.contest.times import parse_duration, parse_moment
from judged.errors import InputError
from tests.contest.samples import START, contest

HOUR = 60 * MINUTE


@pytest.fixture
def read(tmp_path):
    def read(settings="duration: 1h", problems=None, packages=("p10", "p2")):
        (tmp_path / "contest.yaml").write_text(settings)
        if problems:
            (tmp_path / "problems.yaml").write_text(problems)
        found = read_folder(tmp_path, [tmp_path / name for name in packages], START)
        blank = Contest(id="c", name="c", duration_ms=0, problems=tuple(p.problem for p in found.problems))
        check_problems(blank.problems)
        return configure(blank, found.settings, START)

    return read


@pytest.mark.parametrize(
    "penalty",
    ["penalty_time: 90", "penalty_time: 1:30:00", "penalty-time: 90", "penalty_time: '1:30:00.000'"],
)
def test_clics_settings(read, penalty):
    made = read(
        "name: 2031\nstart_time: 2030-03-17T18:46:40+01\nduration: 5:00:00\ntitle: for another tool\n"
        f"scoreboard_freeze_duration: 0:30:00\nscoreboard_type: pass-fail\nsource_url:\n{penalty}"
    )
    assert (made.name, made.start_ms, made.duration_ms) == ("2031", START, 5 * HOUR)
    assert (made.freeze_ms, made.penalty_ms, made.feedback) == (30 * MINUTE, 90 * MINUTE, "verdict")
    assert [(p.label, p.id) for p in made.problems] == [("A", "p2"), ("B", "p10")]


def test_our_own_keys_and_a_list_of_problems(read):
    made = read(
        "duration: 7d\nscoreboard_type: score\nscoring: best-subtasks\nlanguages: [cpp, Python]\n"
        "language_multipliers: {python: 2.5}\nweights: {x: 0.1}\nfeedback: full\nopen_registration: yes",
        "- {id: p2, label: Y, ordinal: 2, weight: 3}\n- {id: p10, label: X, ordinal: 1, rgb: '#6f0'}",
        ("p2", "p10", "spare"),
    )
    assert (made.scoring, made.feedback, made.open_registration) == ("best-subtasks", "full", True)
    assert (made.languages, made.language_multipliers) == (("cpp", "python"), {"python": 2.5})
    assert [(p.label, p.weight, p.rgb) for p in made.problems] == [("X", "1/10", "#6f0"), ("Y", "3", None)]


def test_keys_and_words_may_be_in_any_letter_case(read):
    clean = (
        "duration: 2h\nstart_time: now\nscoreboard_type: score\nscoring: best-subtasks\nfeedback: full\n"
        "languages: [{id: cpp}]\nlanguage_multipliers: {java: 2}\nweights: {p2: 3}\ncompile_penalty: yes\n"
        "problems: [{id: p2, ordinal: 2}, {id: p10, ordinal: 1}]"
    )
    assert read(clean.upper()) == read(clean.title()) == read(clean)


@pytest.mark.parametrize(
    ("settings", "problems", "cause"),
    [
        ("name: x", None, "needs a duration"),
        ("duration: 300", None, "not a duration"),
        ("duration: 1h\nscoreboard_freeze_duraton: 10m", None, "did you mean scoreboard_freeze_duration"),
        ("duration: 1h\nscoreboard_freeze_duration: 2h", None, "longer than the contest"),
        ("duration: 1h\nduration: 2h", None, "line 2"),
        ("duration: 1h\nstart_time: 01/02/2031", None, "not a time"),
        ("duration: 1h\nweights: {A: 2}", None, "scoreboard_type: score"),
        ("duration: 1h\nscoring: score\nweights: {Q: 2}", None, "no problem Q"),
        ("duration: 1h\nlanguage_multipliers: {java: -1}", None, "must be a number"),
        ("name:\xa0x\nduration: 1h", None, "has no-break spaces"),
        ("duration: 1h\nstart: now\nstart_time: +5m", None, "given twice"),
        ("duration: 1h\nend_time: +2h", None, "duration is 1h, but end_time makes it 2:00:00"),
        ("duration: 2h\nscoreboard_freeze_time: +1h\nfreeze: 30m", None, "makes it 1:00:00"),
        ("duration: 1h\nscoreboard-freeze: 4:00:00", None, "outside the contest"),
        ("duration: 1h\nscoreboard_type: pass-fail\nscoring: best-subtasks", None, "contradicts"),
        ("duration: 1h\nopen_registration: maybe", None, "open_registration: it must be yes or no"),
        ("duration: 1h\nstart_time: 2031-03-14 09:00 Mars/Gale", None, "zone Mars/Gale is unknown"),
        ("- 1", None, "keys and values"),
        ("duration: 1h", "- id: p2\n- id: gone", "line 2: there is no package named gone"),
        ("duration: 1h", "- {id: p2, label: A}\n- {id: p10, label: a}", "two problems have the label"),
    ],
)
def test_mistakes_are_named(read, settings, problems, cause):
    with pytest.raises(InputError, match=cause):
        read(settings, problems)


@pytest.mark.parametrize("text", ["1:30:00", "1:30", "01:30:00.000", "90m", "1h30m", "1.5 hours", "5400s"])
def test_durations(text):
    assert parse_duration(text) == 90 * MINUTE


@pytest.mark.parametrize("text", ["now", "+0", "2030-03-17 17:46:40Z", "2030-03-17T17:46:40.000 UTC"])
def test_moments(text):
    assert parse_moment(text, START) == START


@pytest.mark.parametrize(
    ("minute", "change", "hidden_from"),
    [
        (100, {"extend": "30m"}, 270),
        (250, {"extend": "30m"}, 240),  # what is hidden stays hidden
        (400, {"extend": "3h"}, 240),
        (250, {"start_time": "-245m"}, 235),
        (100, {"end_time": "+10m"}, 100),  # and what was shown stays shown
        (100, {"end_time": "now"}, None),
        (400, {"start_time": "now"}, 240),
    ],
)
def test_moving_the_times_keeps_the_freeze(minute, change, hidden_from):
    moved = configure(contest(freeze_ms=HOUR), change, START + minute * MINUTE)
    assert moved.hidden_from_ms == (hidden_from and hidden_from * MINUTE)


@pytest.mark.parametrize("minute", [100, 250])
def test_a_mistyped_end_does_not_drop_the_freeze(minute):
    running, now = contest(freeze_ms=HOUR), START + minute * MINUTE
    with pytest.raises(InputError, match="would leave no freeze"):
        configure(running, {"duration": "90m"}, now)
    assert configure(running, {"duration": "90m", "scoreboard_freeze_duration": "0"}, now).freeze_ms == 0


@pytest.mark.parametrize(
    ("change", "hidden_from"),
    [
        ({"start_time": "now"}, 240),
        ({"start_time": "+1d"}, 240),
        ({"extend": "3h"}, None),
        ({"name": "x"}, None),
    ],
)
def test_a_thaw_does_not_carry_over_to_a_later_freeze(change, hidden_from):
    rehearsed = contest(freeze_ms=HOUR, thawed_ms=START + 310 * MINUTE)
    moved = configure(rehearsed, change, START + 320 * MINUTE)
    assert moved.hidden_from_ms == (hidden_from and hidden_from * MINUTE)


@pytest.mark.parametrize("minute", [100, 250])
@pytest.mark.parametrize(
    "again",
    [{"start_time": "+10m", "duration": "5h"}, {"start_time": "now", "duration": "5h"}, {"extend": "4h"}],
)
def test_the_stated_freeze_outlasts_an_early_end(minute, again):
    now = START + minute * MINUTE
    stopped = configure(contest(freeze_ms=HOUR), {"end_time": "now"}, now)
    assert stopped.freeze_ms < HOUR
    assert "in place of 1:00:00" in dict(shown_settings(stopped))["Freeze"]
    resumed = configure(configure(stopped, {"name": "x"}, now + 1), again, now + MINUTE)
    still_hidden = minute == 250 and "extend" in again
    assert resumed.freeze_ms == (250 * MINUTE if still_hidden else HOUR)


def test_a_freeze_that_was_dropped_stays_dropped():
    dropped = configure(contest(freeze_ms=HOUR), {"freeze": "0"}, START + HOUR)
    assert configure(dropped, {"extend": "1h"}, START + HOUR).freeze_ms == 0


def test_an_end_and_a_duration_that_disagree_are_refused():
    with pytest.raises(InputError, match="disagree"):
        configure(contest(), {"duration": "2h", "end_time": "+3h"}, START)


@pytest.mark.parametrize(
    "times",
    [
        "end_time: '+5:00:00'\nduration: '5:00:00.000'\nscoreboard_freeze_time: '+4:00:00'\nfreeze: 1h",
        "end_time: '+5:00:00'\nscoreboard_freeze_time: '+4:00:00'",
        "end_time: 2031-03-14T21:00Z\nscoreboard_freeze_time: 2031-03-14 21:00:00 Europe/Amsterdam",
        "duration: 5:00:00\nscoreboard-freeze: 4:00:00",
        "usual: &usual {duration: 5h, freeze: 2h}\n<<: *usual\nfreeze: 1h",
    ],
)
def test_times_as_other_systems_write_them(read, times):
    made = read(f"name: demo\nformal_name: Demo contest\nstart-time: 2031-03-14 09:00:00 PDT\n{times}")
    assert made.start_ms == parse_moment("2031-03-14T16:00Z", 0)
    assert (made.duration_ms, made.freeze_ms, made.formal_name) == (5 * HOUR, HOUR, "Demo contest")


def test_languages_as_pc2_lists_them(read):
    listed = "[{name: GNU C++ (Unix / Windows), compilerCmd: g++}, {name: Java}, {name: Ada, active: false}]"
    assert read(f"duration: 1h\nlanguages: {listed}").languages == ("c++", "java")


def test_problemset_yaml_is_a_list_of_problems(read, tmp_path):
    (tmp_path / "problemset.yaml").write_text(
        "problemset:\n- {letter: A, short-name: zebra, color: red}\n- {letter: B, short-name: apple}"
    )
    made = read(packages=("apple", "spare", "zebra"))
    assert [(p.label, p.id, p.color) for p in made.problems] == [("A", "zebra", "red"), ("B", "apple", None)]


def test_keys_that_are_not_used_are_named(tmp_path):
    (tmp_path / "contest.yaml").write_text("duration: 1h\nallowed_ips: [10.0.0.1]\nLogo: x\nproblems: [q]")
    (tmp_path / "problems.yaml").write_text("- {id: p, uuid: 1}\n- {id: q, uuid: 2}")
    found = read_folder(tmp_path, [tmp_path / "p", tmp_path / "q"], START)
    assert found.unused == {"contest.yaml": ["allowed_ips", "Logo", "problems"], "problems.yaml": ["uuid"]}


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_a_local_time_must_come_exactly_once(in_berlin):
    with pytest.raises(InputError, match="no such time"):
        parse_moment("2027-03-28T02:30", START)
    with pytest.raises(InputError, match="no such time"):
        parse_moment("2:30", parse_moment("2027-03-28T00:10", START))
    with pytest.raises(InputError, match=r"twice.*02:30:00\+02:00 or 2027-10-31T02:30:00\+01:00"):
        parse_moment("2027-10-31T02:30", START)
    assert parse_moment("2027-03-28T03:00", START) == parse_moment("2027-03-28T01:00Z", START)


def test_settings_with_one_heading_share_a_line():
    shown = dict(shown_settings(replace(contest(), compile_penalty=True)))
    assert shown["Rules"] == "ICPC, 20 minutes a rejection, compile errors count"
    assert "Freeze" not in shown
