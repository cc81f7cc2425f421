"""Run a command on a poorer host than this one, by really taking things away from it. Needs root.

    python -m tests.sandbox.arrange user,no-cgroup COMMAND...

Mounts change only in a private namespace, and cgroups are made only below the caller's own.
"""

import errno
import os
import pwd
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pyseccomp

from judged.sandbox import delegation
from judged.sandbox.launcher import linux

NOBODY = pwd.getpwnam("nobody")
REFUSED = {
    "no-namespaces": ("unshare", errno.EPERM),  # as in an unprivileged container
    "no-mounts": ("mount", errno.EPERM),  # as under Ubuntu's AppArmor rule, where `unshare` itself works
    "no-landlock": ("landlock_create_ruleset", errno.EPERM),
    "no-clone3": ("clone3", errno.ENOSYS),  # as under systemd's RestrictNamespaces
}


def main(features, command):
    with ExitStack() as holder:
        linux.call("unshare", linux.CLONE_NEWNS)
        linux.mount("", "/", "", linux.MS_REC | linux.MS_PRIVATE)
        home = Path(holder.enter_context(tempfile.TemporaryDirectory(prefix="arrange-")))
        groups = []
        if "user" in features:
            os.chown(home, NOBODY.pw_uid, NOBODY.pw_gid)
            os.environ |= dict.fromkeys(["HOME", "XDG_CACHE_HOME", "JUDGE_TEST_CACHE"], str(home))
            for path in (sys.base_prefix, sys.prefix, os.getcwd()):
                expose(Path(path).resolve())
            (home / "ids").write_text("nobody:1500000:1000\n" if "subuids" in features else "")
            for file in filter(os.path.exists, ["/etc/subuid", "/etc/subgid"]):
                linux.mount(str(home / "ids"), file, "", linux.MS_BIND)
            if "no-cgroup" not in features:
                groups = delegate(holder)
        return subprocess.run(command, preexec_fn=lambda: take_away(features, groups)).returncode


def expose(path):
    """Let every user walk down to a path, and to nothing beside it."""
    for parent in reversed(path.parents):
        if not parent.stat().st_mode & 0o001:
            trees = {child: linux.clone_tree(str(child)) for child in parent.iterdir() if child.is_dir()}
            linux.mount("exposed", str(parent), "tmpfs", 0, "mode=755")
            for child, tree in trees.items():
                child.mkdir()
                if any(
                    Path(kept).resolve().is_relative_to(child) for kept in (path, sys.prefix, os.getcwd())
                ):
                    linux.attach_tree(tree, str(child))


def delegate(holder):
    groups = [Path(parent, "delegated") for parent in set(delegation.parent_groups(holder).values())]
    for group in groups:
        group.mkdir()
        holder.callback(remove_below, group)
        group.parent.chmod(0o755)
        for name in (".", "cgroup.procs", "cgroup.subtree_control", "tasks"):
            if (group / name).exists():
                os.chown(group / name, NOBODY.pw_uid, NOBODY.pw_gid)
    return groups


def remove_below(group):
    for folder, _, _ in os.walk(group, topdown=False):
        os.rmdir(folder)


def take_away(features, groups):
    for group in groups:
        (group / "cgroup.procs").write_text("0")
    if "no-cgroup" in features and "user" not in features:
        linux.call("unshare", linux.CLONE_NEWNS)
        linux.mount("none", "/sys/fs/cgroup", "tmpfs", linux.MS_RDONLY)
    if calls := [REFUSED[feature] for feature in features if feature in REFUSED]:
        refusing = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        for call, number in calls:
            refusing.add_rule(pyseccomp.ERRNO(number), call)
        refusing.load()
    if "user" in features:
        os.setgroups([])
        os.setgid(NOBODY.pw_gid)
        os.setuid(NOBODY.pw_uid)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1].split(","), sys.argv[2:]))
