"""A real daemon with a real nats-server, and real `judge worker` processes.

    with Fleet() as daemon:
        daemon.join("one")
        assert daemon.judge()["worker"] == "one"

With `apart=True`, which needs root, the daemon and each machine have a network namespace of their own, joined
by a cable that can be pulled. Otherwise all are on loopback.
"""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from judged.fleet.agent import cache_of
from judged.fleet.uplink import read_invitation
from tests.served import JUDGE, Served, wait_for

NATS = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
needs_nats = pytest.mark.skipif(not NATS, reason="the fleet's tests need nats-server on PATH")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces of the tests' own need root")
_PORTS = iter(random.SystemRandom().sample(range(10_000, 32_000), 1000))
_LET_GO = 40  # a real-time signal, which only a held solution catches


def free_port():
    """One below those that the kernel hands out, so that no connection takes it before its server does."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def patched(code="", speed=100):
    """`judge` after some code of the test's. To join soon, it measures no speed and prepares no language."""
    quick = f"import judged.worker.pool as pool; pool.measure_speed, pool.languages = lambda: {speed}, dict"
    return sys.executable, "-c", f"{quick}\n{code}\n{JUDGE[-1]}"


def held(answer="a + b", when="a == 1"):
    """A solution that stops on one test, by default the sample, until `let_go` sends it a signal."""
    return f"""
import os, signal, time
a, b = map(int, input().split())
def end(*_):
    print({answer}, flush=True)
    os._exit(0)
if {when}:
    signal.signal({_LET_GO}, end)
    time.sleep(1000)
end()
"""


class Namespace:
    """A network namespace, which lasts until its holder's input ends."""

    def __init__(self):
        holding = "unshare", "--net", "sh", "-c", "ip link set lo up && echo && read end"
        self.holder = subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.enter = "nsenter", f"--net=/proc/{self.holder.pid}/ns/net"

    def ip(self, *lines):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)

    def close(self):
        self.holder.communicate()


class Machine:
    def __init__(self, daemon, name, arguments, command):
        self.name, self.file, self.log = name, daemon.folder / f"{name}.json", daemon.folder / f"{name}.log"
        self.environment, self.namespace, self.process = dict(os.environ), None, None
        self.command, self._daemon, self._arguments = command, daemon, tuple(map(str, arguments))
        address = None
        if hub := daemon.hub:
            self.namespace, net = Namespace(), f"10.0.{len(daemon.machines)}"
            cable = f"link add to-{name} type veth peer name cable netns {self.namespace.holder.pid}"
            hub.ip(cable, f"addr add {net}.1/24 dev to-{name}", f"link set to-{name} up")
            self.namespace.ip(f"addr add {net}.2/24 dev cable", "link set cable up")
            address = f"{net}.1"
        answer = daemon.call("POST", "/v1/fleet", {"name": name, "address": address})
        assert answer.status < 300, answer.body
        self.file.write_bytes(answer.body)

    def start(self):
        command = *(self.namespace.enter if self.namespace else ()), *self.command, "worker", self.file
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*command, *self._arguments], env=self.environment, stderr=log)
        return self

    def joined(self):
        def is_there():
            assert self.process.poll() is None, self.log.read_text()
            return self.view()["workers"]

        wait_for(is_there)
        return self

    def view(self):
        return next(one for one in self._daemon.get("/v1/fleet")["machines"] if one["name"] == self.name)

    def cache(self):
        """The folder of its files."""
        return cache_of(read_invitation(self.file))

    def plug(self, plugged):
        self._daemon.hub.ip(f"link set to-{self.name} {'up' if plugged else 'down'}")

    def let_go(self):
        """Lets its held solutions end. True if it had any."""
        found = False
        with suppress(psutil.NoSuchProcess, OSError):
            for run in psutil.Process(self.process.pid).children(recursive=True):
                caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{run.pid}/status").read_text())[1]
                if int(caught, 16) >> (_LET_GO - 1) & 1:
                    run.send_signal(_LET_GO)
                    found = True
        return found

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process and self.process.poll() is None:
            for number in signal.SIGCONT, signal.SIGTERM, signal.SIGINT:
                self.process.send_signal(number)
            self.process.wait(60)
        if self.namespace:
            self.namespace.close()
        shutil.rmtree(self.cache(), ignore_errors=True)
        return self.log.read_text() if self.log.exists() else ""


class WithFleet:
    """Gives a kind of `Served` a fleet, and by default no workers of its own."""

    def __init__(self, *positional, apart=False, workers=0, **settings):
        self.machines, self.hub = {}, Namespace() if apart else None
        address = "0.0.0.0:4222" if apart else f"127.0.0.1:{free_port()}"
        super().__init__(*positional, workers=workers, **{"fleet": address} | settings)
        self.command = (*self.hub.enter, *self.command) if apart else self.command

    def __exit__(self, *error):
        logs = "".join(machine.close() for machine in self.machines.values())
        if any(error):
            print(self.log.read_text()[-6000:], logs[-6000:])
        try:
            super().__exit__(*error)
        finally:
            if self.hub:
                self.hub.close()
        assert "Traceback" not in logs, logs.replace("\\n", "\n")

    def invite(self, name, *arguments, command=None):
        self.machines[name] = Machine(self, name, arguments or ("--workers", 1), command or patched())
        return self.machines[name]

    def join(self, name, *arguments, command=None):
        return self.invite(name, *arguments, command=command).start().joined()

    def machine_of(self, id):
        """The machine that judges a submission, once its tests have begun."""
        wait_for(lambda: self.get(f"/v1/submissions/{id}")["status"] == "Running")
        names = wait_for(
            lambda: [one["machine"] for one in self.status()["workers"] if one["submission_id"] == id]
        )
        return self.machines[names[0]]

    def let_go(self, id):
        """The verdict of a held solution, on whichever machine it comes to run."""

        def ended():
            for machine in self.machines.values():
                if machine.process and machine.process.poll() is None:
                    machine.let_go()
            return self.runs_and_attempts(id)[0]

        wait_for(ended)
        return self.verdict(id)

    def kill_nats(self):
        pid = int(re.findall(r"nats_ready pid=(\d+)", self.log.read_text())[-1])
        with suppress(psutil.NoSuchProcess):
            server = psutil.Process(pid)
            assert server.ppid() == self.process.pid
            server.kill()
        wait_for(lambda: "nats_ready" in self.log.read_text().partition(f"nats_lost pid={pid} ")[2])

    def metric(self, name):
        lines = self.call("GET", "/metrics").body.decode().splitlines()
        return next(float(line.rpartition(" ")[2]) for line in lines if line.startswith(f"judge_{name} "))

    def judged_once(self, id):
        return (self.let_go(id)["verdict"], *self.runs_and_attempts(id)) == ("AC", 1, 0)

    def runs_and_attempts(self, id):
        query = "SELECT count(run), attempts FROM submissions LEFT JOIN judgements ON submission = id"
        return self.sql(f"{query} WHERE id = ?", id)[0]


class Fleet(WithFleet, Served):
    pass
