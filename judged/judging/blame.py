"""Who is to blame when a checker or an interactor fails: the problem (IE), or the submission (a rejection).

A submission must not be able to choose IE, which costs it nothing. So the program that failed is tried again
on something else. If it then works, or fails in another way, the failure hung on what the submission wrote.
If it fails just the same, it is broken.

That holds also where it says that the output beats the jury's answer, since many checkers say so before they
have checked the output. Each such rejection is marked, so that the jury hears of it.
"""

from pathlib import Path

from msgspec.structs import replace

from judged.judging.checkers import Checker, Round
from judged.judging.results import Verdict
from judged.judging.scores import score_fault
from judged.judging.verdicts import Ruling
from judged.packages.model import Test
from judged.sandbox import Cancel, Conversation

_JUNK = b"?!\n"
_DIALOGUES = [query * 100 for query in (b"1\n", _JUNK, b"? 1\n", b"? 1 2\n")]
_VERDICTS: dict[str, Verdict] = {"time": "TLE", "memory": "OLE", "output": "OLE"}
_ON_ACCEPTING = ("score", "slip")  # these may be how it accepts, so no rejection shows that it works
_FELL_BEHIND = Ruling(verdict="TLE", message="sent queries faster than the interactor could answer them")


def rule_on_output(checker: Checker, test: Test, output: bytes, turn: Round, cancel: Cancel | None) -> Ruling:
    """The checker's ruling, or WA if this output is what makes it fail."""
    ruling = _vetted(checker, test, turn, checker.check(test, output, cancel, turn))
    if not ruling.failure:
        return ruling
    answer = Path(test.answer.path).read_bytes() if test.answer else b""
    control = answer if answer.split() or output.split() else _JUNK
    retried = _vetted(checker, test, turn, checker.check(test, control, cancel, replace(turn, submitted={})))
    if not _cleared(ruling, retried):
        return ruling
    if ruling.failure.kind == "crash":  # one that does not happen again was the host's doing
        ruling = _vetted(checker, test, turn, checker.check(test, output, cancel, turn))
    return _rejected(ruling, "WA") if ruling.failure else ruling


def rule_on_conversation(
    checker: Checker,
    test: Test,
    talked: Conversation,
    failed: Ruling | None,
    turn: Round,
    cancel: Cancel | None,
) -> Ruling:
    """The ruling on an interactive pass, where whoever goes wrong first is to blame.

    `failed` is the program's own fault, if it had one.
    """
    if talked.interactor.stopped == "peer":
        return failed or _FELL_BEHIND
    ruling = _vetted(checker, test, turn, checker.read(talked.interactor, "interactor"))
    kind = ruling.failure and ruling.failure.kind
    if failed and (ruling.verdict == "AC" or kind == "score" or not talked.interactor_first):
        return failed
    if not kind:
        return ruling
    if not talked.interactor_first and kind not in _ON_ACCEPTING:
        message = f"the program ended too early, and {ruling.message}"
        return Ruling(verdict="OLE" if kind == "memory" else "WA", message=message)
    for dialogue in [b"1\n" * 3] if kind == "time" else _DIALOGUES:  # a try may take all of its time
        if _cleared(ruling, _vetted(checker, test, turn, checker.rehearse(test, dialogue, turn, cancel))):
            return _rejected(ruling, _VERDICTS.get(kind, "WA"))
    return ruling


def _vetted(checker: Checker, test: Test, turn: Round, ruling: Ruling) -> Ruling:
    """A score that makes no sense, or a pass too many, is a failure of the checker too."""
    if ruling.next_input is not None and turn.last:
        limit = checker.problem.limits.passes
        return Ruling.failed(f"the checker asked for more passes than the {limit} allowed", "slip")
    if ruling.verdict != "AC" or ruling.next_input is not None:
        return ruling
    fault = score_fault(checker.problem, test, ruling.score, ruling.multiplier)
    return Ruling.failed(f"the checker {fault}", "score") if fault else ruling


def _cleared(ruling: Ruling, retried: Ruling) -> bool:
    """Whether the second try shows that the failure came from what the submission wrote."""
    assert ruling.failure
    if ruling.failure.kind in ("time", "memory") and retried.strained:
        return False
    if ruling.failure.kind in _ON_ACCEPTING:
        return retried.verdict == "AC"
    return retried.failure != ruling.failure


def _rejected(ruling: Ruling, verdict: Verdict) -> Ruling:
    return Ruling(verdict=verdict, message=f"given this output, {ruling.message}", checker_failed=True)
