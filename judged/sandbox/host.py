"""What the host may lack for the sandbox, and how to get it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from judged.errors import JudgeError

NO_UIDS = (
    "this user has no subordinate ids to give to runs; install newuidmap (Debian and Ubuntu: uidmap) and run "
    "`sudo usermod --add-subuids 900000-965535 --add-subgids 900000-965535 $USER`"
)


def runsc() -> str:
    """The path of gVisor's command."""
    if not (path := shutil.which("runsc")):
        raise JudgeError(
            "gVisor is not installed: runsc is not on PATH (Debian and Ubuntu: apt install runsc)"
        )
    return os.path.abspath(path)


def namespace_fix() -> str:
    """What would let this user make namespaces."""
    switches = {
        "kernel/apparmor_restrict_unprivileged_userns": (
            "1",
            "AppArmor restricts user namespaces: install the profile that `judge service --apparmor` prints",
        ),
        "kernel/unprivileged_userns_clone": ("0", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"),
        "user/max_user_namespaces": ("0", "run `sudo sysctl user.max_user_namespaces=10000`"),
    }
    for switch, (off, fix) in switches.items():
        with suppress(OSError):
            if Path("/proc/sys", switch).read_text().strip() == off:
                return fix
    return "in a container, allow namespaces and mounts (Docker: --privileged)"
