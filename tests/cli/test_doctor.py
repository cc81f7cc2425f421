import json
import subprocess
import sys
from pathlib import Path

import pytest

from judged.sandbox.health import host_warnings

JUDGE = Path(sys.executable).with_name("judge")


def doctor(*words):
    done = subprocess.run([JUDGE, "doctor", "--json", *words], capture_output=True)
    report = json.loads(done.stdout)
    return done.returncode, {finding["subject"]: finding for finding in report.get("findings", ())}


def test_the_sandbox_and_a_language_are_tried_and_noise_is_measured():
    status, findings = doctor("--language", "c")
    assert status == 0
    assert "seccomp" in findings["sandbox"]["message"]
    assert findings["c"]["status"] == "ok"
    assert "varies by" in findings["timing"]["message"]


def test_a_wanted_language_that_is_missing_fails(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, findings = doctor("--language", "ruby")
    assert (status, findings["ruby"]["status"]) == (1, "missing")


def test_an_unknown_language_is_bad_input():
    assert doctor("--language", "klingon")[0] == 2


@pytest.mark.parametrize(
    ("file", "bad", "good", "word"),
    [
        ("sys/devices/system/cpu/smt/active", "1", "0", "Hyper-threads"),
        ("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "powersave", "performance", "Frequency"),
        ("sys/devices/system/cpu/intel_pstate/no_turbo", "0", "1", "Turbo"),
        ("proc/swaps", "Filename\n/swap file", "Filename", "Swap"),
        ("proc/sys/kernel/core_pattern", "@/run/dumps", "|/bin/handler", "Core dumps"),
    ],
)
def test_what_disturbs_a_host_is_warned_of(tmp_path, file, bad, good, word):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(good)
    assert not list(host_warnings(tmp_path))
    (tmp_path / file).write_text(bad)
    (warning,) = host_warnings(tmp_path)
    assert warning.startswith(word)
