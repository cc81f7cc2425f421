"""`judge service`: the daemon as a system service."""

import json
import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from judged.errors import InputError, JudgeError

PROBLEMS = Path("/srv/judge/problems")
_DATA = "/var/lib/judge"
_USER = "judge"
_WORKER = "judge-worker"
_INVITATION = Path("/etc/judge/worker.json")
_IDS = 65536
_USERNS_RULE = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
_CLOSED = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp

_UNIT = """\
[Unit]
Description={description}
After=network.target

[Service]
Type={type}
ExecStart={command}
User={user}
Restart=on-failure
{restart}TimeoutStartSec=10min
# It drains its workers itself.
KillMode=mixed

StateDirectory={name}
StateDirectoryMode=0700
CacheDirectory=judge
CacheDirectoryMode=0700
RuntimeDirectory={name}
Environment=HOME=%C/judge

# Each run gets a cgroup below the service's, and running out of memory there is a verdict.
Delegate=memory pids
OOMPolicy=continue
LimitSTACK=8M:infinity
LimitNOFILE=65536

# Runs get their uids from newuidmap, which is set-uid. That rules out NoNewPrivileges and the settings that
# imply it, such as SystemCallFilter. The capabilities below are for newuidmap; the daemon holds none.
CapabilityBoundingSet=CAP_SETUID CAP_SETGID CAP_DAC_OVERRIDE CAP_SYS_ADMIN
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
PrivateIPC=yes
DevicePolicy=closed
UMask=0077

[Install]
WantedBy=multi-user.target
"""

_WORKERS_RESTART = """\
RestartSec=5
# The daemon has refused it. Two machines with one invitation would otherwise displace each other for ever.
RestartPreventExitStatus=2
"""

_APPARMOR = """\
# Save as /etc/apparmor.d/judge, then run: sudo apparmor_parser -r /etc/apparmor.d/judge
abi <abi/{abi}>,

profile judge {program} flags=(unconfined) {{
{rules}}}
"""


def service(
    options: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- OPTIONS]", help="More options for `judge serve` or `judge worker`."),
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Set it all up and start it; needs root.")
    ] = False,
    apparmor: Annotated[bool, typer.Option("--apparmor", help="Print the AppArmor profile instead.")] = False,
    worker: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Run `judge worker` instead, with this file from `judge fleet invite`."
        ),
    ] = None,
) -> None:
    """Print or install a systemd unit that runs the daemon, or a worker, as an unprivileged user."""
    if install and worker:
        _install(options or [], worker)
        print(
            "The worker is starting. `judge fleet list` on the daemon's machine shows when it has joined.\n"
            f"Its log is in `journalctl --unit {_WORKER}`."
        )
    elif install:
        _install(options or [])
        print(f"The daemon is running. Put problems in {PROBLEMS}, and see `judge status`.")
    else:
        print(apparmor_profile() if apparmor else unit(options or [], worker and worker.resolve()), end="")


def unit(options: list[str], invitation: Path | None = None) -> str:
    if invitation:
        command = " ".join(map(_quote, [str(_program()), "worker", str(invitation), *options]))
        return _UNIT.format(
            command=command,
            user=_USER,
            description="a worker of a judge's fleet",
            type="exec",
            name=_WORKER,
            restart=_WORKERS_RESTART,
        )
    words = [str(_program()), "serve", "--data", _DATA, "--problems", str(PROBLEMS), *options]
    return _UNIT.format(
        command=" ".join(map(_quote, words)),
        user=_USER,
        description="judge, an online judge",
        type="notify",
        name="judge",
        restart="",
    )


def apparmor_profile() -> str:
    """A profile that lets judge make user namespaces. AppArmor 3 has no rule for them, and needs none."""
    program = json.dumps(str(_program()), ensure_ascii=False)
    if (parser := _apparmor_parser()) and "version 3." in _run(parser, "--version"):
        return _APPARMOR.format(program=program, abi="3.0", rules="")
    return _APPARMOR.format(program=program, abi="4.0", rules="  userns,\n")


def _apparmor_parser() -> str | None:
    return shutil.which("apparmor_parser") or shutil.which("apparmor_parser", path="/usr/sbin:/sbin")


def _install(options: list[str], invitation: Path | None = None) -> None:
    """Safe to repeat: it keeps the user, the ids and the data, and rewrites the unit."""
    if os.geteuid() != 0:
        raise InputError("installing the service needs root; run it with sudo")
    if not os.path.exists("/run/systemd/system"):
        raise InputError("systemd is not running here; start `judge serve` from your own supervisor")
    if not shutil.which("newuidmap"):
        raise InputError("the service needs newuidmap; install it (Debian and Ubuntu: uidmap)")
    for path in (_program(), Path(sys.executable).resolve()):
        if any(path.is_relative_to(folder) for folder in _CLOSED):
            raise InputError(
                f"the service may not read {path}; install judge for the whole machine, on the system's "
                "Python, for example in a virtual environment at /opt/judge"
            )
    if _USER not in (entry.pw_name for entry in pwd.getpwall()):
        _run("useradd", "--system", "--user-group", "--home-dir", _DATA, "--shell", "/bin/false", _USER)
    for kind in "uid", "gid":
        _grant_ids(kind)
    if invitation:
        _keep_invitation(invitation)
    elif not PROBLEMS.exists():
        PROBLEMS.mkdir(parents=True)
        PROBLEMS.parent.chmod(0o755)
        shutil.chown(PROBLEMS, group=_USER)
        PROBLEMS.chmod(0o2750)  # it holds the secret tests
    if (
        os.path.exists(_USERNS_RULE)
        and os.path.isdir("/etc/apparmor.d/abi")
        and (parser := _apparmor_parser())
    ):
        Path("/etc/apparmor.d/judge").write_text(apparmor_profile())
        _run(parser, "-r", "/etc/apparmor.d/judge")
    name = _WORKER if invitation else "judge"
    Path(f"/etc/systemd/system/{name}.service").write_text(unit(options, invitation and _INVITATION))
    _run("systemctl", "daemon-reload")
    _run("systemctl", "enable", name)
    _run("systemctl", "restart", name)


def _keep_invitation(given: Path) -> None:
    """Copies it to where the service, and no other user, can read it."""
    import msgspec

    from judged.fleet.uplink import read_invitation

    content = msgspec.json.encode(read_invitation(given))
    _INVITATION.parent.mkdir(exist_ok=True)
    _INVITATION.parent.chmod(0o755)
    _INVITATION.unlink(missing_ok=True)
    _INVITATION.touch(0o600)
    _INVITATION.write_bytes(content)
    shutil.chown(_INVITATION, user=_USER)


def _grant_ids(kind: str) -> None:
    file = Path(f"/etc/sub{kind}")
    file.touch(0o644)
    ranges = [line.split(":") for line in file.read_text().splitlines() if line.count(":") == 2]
    if _USER not in (owner for owner, _, _ in ranges):
        first = max([100_000, *(int(start) + int(count) for _, start, count in ranges)])
        _run("usermod", f"--add-sub{kind}s", f"{first}-{first + _IDS - 1}", _USER)


def _program() -> Path:
    return Path(sys.argv[0]).resolve()


def _quote(word: str) -> str:
    """A unit file takes C escapes within quotes, and expands % and $ everywhere."""
    quoted = json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$")
    return word if quoted == f'"{word}"' and word.split() == [word] and not {"'", ";"} & set(word) else quoted


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise JudgeError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")
    return done.stdout
