"""Languages and verdicts as people type them to pick submissions. One that is unknown is refused."""

from typing import cast

from judged.errors import InputError
from judged.judging.results import Verdict
from judged.languages import language_named
from judged.words import VERDICT_NAMES

OUTPUT = "output"  # stands for the language of a submission to an output-only problem


def language(name: str) -> str:
    return OUTPUT if name.lower() == OUTPUT else language_named(name).id


def verdict(code: str) -> Verdict:
    if code.upper() not in VERDICT_NAMES:
        raise InputError(f"there is no verdict {code}; use one of {', '.join(VERDICT_NAMES)}")
    return cast(Verdict, code.upper())
