"""Whom a run runs as: a uid that neither the judge nor another live run has."""

import os
import pwd
import shutil
import subprocess
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from judged.errors import JudgeError
from judged.sandbox.machine import claim

# Unused by distributions and by systemd, yet within the 65,536 ids that a container gets.
RESERVED = range(60800, 61184)
_NOBODY = 65534
_INSIDE = 1000  # the run's uid in a user namespace


def privileged() -> bool:
    """Whether this is a root that has the reserved ids to give, unlike one in a one-id user namespace."""
    mapped = [
        [int(word) for word in line.split()] for line in Path("/proc/self/uid_map").read_text().splitlines()
    ]
    return os.geteuid() == 0 and any(
        first <= RESERVED[0] and RESERVED[-1] < first + n for first, _, n in mapped
    )


def spare_uids() -> range:
    """The host uids that this user can hand to runs. Each also serves as a gid."""
    return RESERVED if privileged() else _subordinate("uid")[: len(_subordinate("gid"))]


def claim_pair(holder: ExitStack) -> int:
    """The first of two spare uids, for a program and its interactor."""
    unowned = (uid for uid in spare_uids()[:-1:2] if not _has_account(uid) and not _has_account(uid + 1))
    if (uid := claim("uid", unowned, holder)) is None:
        raise JudgeError("every spare uid is taken; run fewer judge commands at once")
    return uid


def uids_inside(pair: int | None) -> list[int]:
    if pair is None:
        return []
    first = pair if privileged() else _INSIDE
    return [first, first + 1]


def map_ids(pid: int, pair: int | None, gvisor: bool) -> None:
    """Give a launcher's new user namespace its ids: the pair if there is one, else just our own.

    gVisor needs only one id for commands, and runs its own kernel as `nobody`.
    """
    for kind, own in ("uid", os.geteuid()), ("gid", os.getegid()):
        if pair is None:
            if kind == "gid":
                Path(f"/proc/{pid}/setgroups").write_text("deny")
            Path(f"/proc/{pid}/{kind}_map").write_text(f"{_INSIDE} {own} 1")
        else:
            first = _subordinate(kind)[pair - spare_uids()[0]]
            second = _NOBODY if gvisor else _INSIDE + 1
            command = f"new{kind}map {pid} 0 {own} 1 {_INSIDE} {first} 1 {second} {first + 1} 1".split()
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise OSError(done.stderr.strip())


@cache
def _subordinate(kind: str) -> range:
    # newuidmap is set-uid, which no_new_privs disarms.
    if shutil.which(f"new{kind}map") and "NoNewPrivs:\t1" not in Path("/proc/self/status").read_text():
        with suppress(OSError, KeyError, ValueError):
            names = (str(os.geteuid()), pwd.getpwuid(os.geteuid()).pw_name)
            for line in Path(f"/etc/sub{kind}").read_text().splitlines():
                owner, *numbers = line.split(":")
                if owner in names:
                    first, count = map(int, numbers)
                    return range(first, first + count)
    return range(0)


def _has_account(uid: int) -> bool:
    with suppress(KeyError):
        return bool(pwd.getpwuid(uid))
    return False
