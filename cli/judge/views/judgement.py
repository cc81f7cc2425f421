"""A judgement as people read it: a row per case, the failure in detail, the subtasks and the verdict."""

import shutil

from judge.terminal import in_colour_of, panes, plain, styled, text
from judged.judging.results import Case, Detail, GroupResult, Judgement
from judged.words import VERDICT_NAMES, duration, points, size

_NAME_WIDTH = 24
_LINES_SHOWN = 12


def case_row(case: Case, name_width: int = _NAME_WIDTH) -> str:
    """One test on one line. Figures that the viewer may not see are zero, and are left out."""
    name = text(case.name).ljust(name_width)
    shown = case.runtime_ms or case.memory_kb  # sampling can miss the memory of a short run
    figures = f" {duration(case.runtime_ms):>8} {size(case.memory_kb):>10}" if shown else ""
    row = f"  {in_colour_of(case.verdict, case.verdict.ljust(3))}  {name}{figures and styled(figures, 'dim')}"
    if case.verdict != "AC" and (message := text(case.message or case.team_message)):
        room = max(20, shutil.get_terminal_size((140, 0)).columns - len(name) - len(figures) - 10)
        row += "  " + (message if len(message) <= room else message[: room - 1] + "…")
    return row.rstrip()


def print_judgement(judgement: Judgement) -> None:
    """Prints what follows the tests' rows: the verdict, and what explains it."""
    failures = [case for case in judgement.cases if case.verdict != "AC"]
    shown = next(
        (case for case in failures if case.name == judgement.failed_case), next(iter(failures), None)
    )
    if shown and shown.detail:
        print_detail(shown.name, shown.detail)
    elif not failures:  # no failure to look into, but a student may be waiting for their prints
        for case in judgement.cases:
            if case.detail and case.detail.call and case.detail.stderr.strip():
                print_detail(case.name, case.detail)
    if len(judgement.groups) > 1:
        width = max(len(group.name) for group in judgement.groups)
        print("", *(_group_row(group, width) for group in judgement.groups), sep="\n")
    print("\n" + verdict_line(judgement))
    for message in dict.fromkeys((judgement.message, shown.team_message if shown else "")):
        if message:
            print(plain(message.rstrip()))
    for case in failures:
        _print_notes(case)
    if judgement.entry:
        print(styled(f"Started at {text(judgement.entry)}", "dim"))
    if judgement.image:
        print(styled(f"Image: sha256:{text(judgement.image[:12])}", "dim"))


def verdict_line(judgement: Judgement) -> str:
    head = in_colour_of(judgement.verdict, VERDICT_NAMES[judgement.verdict])
    if judgement.failed_case:
        head += f" on {text(judgement.failed_case)}"
    parts = [head]
    if judgement.score is not None:
        parts.append(styled(f"score {_out_of(judgement.score, judgement.max_score)}", "bold"))
    if judgement.cases:
        parts.append(f"{judgement.cases_passed} of {judgement.cases_total} tests passed")
    if judgement.runtime_ms or judgement.memory_kb:
        parts += [duration(judgement.runtime_ms), size(judgement.memory_kb)]
    return " · ".join(parts)


def print_detail(title: str, detail: Detail) -> None:
    """The input, the expected and the actual output side by side, and the program's stderr below."""
    texts = {"Input": detail.input, "Expected": detail.expected, "Output": detail.output}
    if detail.call:
        rows = {"Call": detail.input, "Expected": detail.expected, "Returned": detail.output or "(nothing)"}
        print(f"\n{text(title)}")
        for heading, part in rows.items():
            print(f"  {styled(heading.ljust(8), 'bold')}  " + f"\n{'':12}".join(_head(part)))
    elif any(texts.values()):
        print(f"\n{text(title)}\n{panes({heading: _head(part) for heading, part in texts.items()})}")
    print_stderr(detail)


def print_stderr(detail: Detail) -> None:
    if detail.stderr.strip():
        print("\n" + styled("Printed:" if detail.call else "stderr:", "bold"))
        print(*(f"  {line}" for line in plain(detail.stderr.rstrip()).split("\n")), sep="\n")


def _print_notes(case: Case) -> None:
    """What the package says about a failed test."""
    for heading, note in (("About", case.description), ("Hint for", case.hint)):
        if note:
            print(styled(f"{heading} {text(case.name)}:", "bold"), plain(note).replace("\n", "\n  "))


def _group_row(group: GroupResult, width: int) -> str:
    verdict = in_colour_of(group.verdict, group.verdict.ljust(3)) if group.verdict else styled("-  ", "dim")
    skipped = "" if group.verdict else styled("  skipped", "dim")
    return f"  {verdict}  {text(group.name):{width}}  {_out_of(group.score, group.max_score)}{skipped}"


def _out_of(score: float, most: float | None) -> str:
    return points(score) if most is None else f"{points(score)}/{points(most)}"


def _head(excerpt: str) -> list[str]:
    if not excerpt:
        return []
    lines = plain(excerpt.replace("\r\n", "\n").removesuffix("\n")).split("\n")
    cut = [line if len(line) <= 120 else line[:120] + "…" for line in lines[:_LINES_SHOWN]]
    return cut + ["…"] * (len(lines) > _LINES_SHOWN)
