import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from judge.main import _app, _refuse_repeats
from judged.errors import InputError
from tests.cli.test_doctor import JUDGE

SUM = Path(__file__).parents[2] / "problems" / "sum"


def judge(*words, **environment):
    return subprocess.run([JUDGE, *words], capture_output=True, text=True, env=os.environ | environment)


def test_a_narrow_locale_still_gets_the_verdict():
    done = judge("run", SUM, SUM / "submissions/accepted/sum.c", PYTHONIOENCODING="ascii")
    assert (done.returncode, "Accepted ? " in done.stdout) == (0, True)


def test_help_lists_every_command_and_the_shell_completes_them():
    groups = "setters.* check .*contestants.* submit .*For the jury.* similar .*For admins.* serve "
    program, listing = typer.main.get_command(_app([])), judge("--help").stdout
    assert re.search(groups, listing, re.S)
    names = [*program.commands, *(option.opts[0] for option in program.params), "--help"]
    assert sorted(re.findall(r"(?m)^  (\S+) +[A-Z]", listing)) == sorted(names)
    asked = {"_JUDGE_COMPLETE": "complete_bash", "COMP_WORDS": "judge sco", "COMP_CWORD": "1"}
    assert judge(**asked).stdout.split() == ["scoreboard"]


def test_what_only_the_fleet_pdfs_sign_in_or_spreadsheets_need_is_not_loaded_before():
    script = """
import sys, judge.main, judged.daemon.server, judged.daemon.wiring, judged.web.app, judged.api.app
judge.main._app([])  # every command, as for --help
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    rare = "nats typst pypdfium2 PIL authlib httpx2 cryptography numpy xlsxwriter python_calamine bs4"
    assert {"judged.services.fleet", "judge.setter.handouts"} <= loaded and not loaded & set(rare.split())


def options_of(command, words=()):
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from options_of(subcommand, (*words, name))
    yield from ((list(words), one) for one in command.params if one.param_type_name == "option")


def test_no_option_of_any_command_drops_a_repeated_value():
    program = typer.main.get_command(_app([]))
    refused = 0
    for words, option in options_of(program):
        name = option.opts[0]
        again = [name, *option.secondary_opts[:1]] if option.is_flag else [name, "1", f"{name}=2"]
        if option.multiple or len(again) == 1:
            _refuse_repeats(program, words + again + again)
            continue
        with pytest.raises(InputError, match=name):
            _refuse_repeats(program, words + again)
        refused += 1
    assert refused > 100


def test_a_value_that_looks_like_an_option_is_no_repeat():
    program = typer.main.get_command(_app([]))
    _refuse_repeats(program, ["override", "1", "--reason", "--reason"])
    _refuse_repeats(program, ["announce", "--team", "a", "--", "--team"])


def test_bad_input_is_one_line_and_with_json_also_a_document():
    done = judge("run", SUM, "absent.c", "--json")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert json.loads(done.stdout)["error"] == "bad_input"


def test_ctrl_c_during_the_imports_prints_no_traceback_but_a_bug_does():
    def ending(statement):
        done = subprocess.run([sys.executable, "-c", f"import judge; {statement}"], capture_output=True)
        return done.returncode, b"Traceback" in done.stderr

    assert ending("raise KeyboardInterrupt") == (-signal.SIGINT, False)
    assert ending("1 / 0") == (1, True)
