"""A fleet on an existing NATS cluster, whose account has just the users of `judge fleet permissions`."""

import json
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest

from tests.fleet.machines import NATS, Fleet, free_port, needs_nats
from tests.served import SECRET, wait_for

pytestmark = needs_nats
CONFIGURATION = """
listen: 127.0.0.1:{port}
{tls}
cluster {{ name: campus, listen: 127.0.0.1:{route}, routes: [nats://127.0.0.1:{seed}] }}
authorization {{ timeout: 60 }}
accounts {{
  OTHERS {{ users = [{{user: other, password: other}}] }}
  JUDGE {{ include judge-users.conf }}
}}
"""
TLS = "tls { cert_file: node.pem, key_file: node.key, timeout: 60 }"
NEW_CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"


class Cluster:
    """The daemon's node and a second one take only TLS. A third takes none, so that a test can tamper."""

    def __init__(self, folder, stack):
        self.folder, self._servers = folder, []
        for name, signed in (
            ("ca", ""),
            ("node", "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"),
        ):
            command = f"{NEW_CERTIFICATE} -keyout {name}.key -out {name}.pem -subj /CN={name} {signed}"
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        self.ports, routes = ([free_port() for _ in range(3)] for _ in range(2))
        self.daemon = Fleet(fleet=f"tls://127.0.0.1:{self.ports[0]}", fleet_ca=str(folder / "ca.pem"))
        stack.enter_context(self.daemon)
        assert "cannot reach NATS" in self.daemon.cli("status").stdout
        self.reload()
        for port, route, tls in zip(self.ports, routes, (TLS, TLS, ""), strict=True):
            (folder / f"{port}.conf").write_text(
                CONFIGURATION.format(port=port, tls=tls, route=route, seed=routes[0])
            )
            command = NATS, "-c", f"{port}.conf", "-l", f"{port}.log"
            self._servers.append(stack.enter_context(subprocess.Popen(command, cwd=folder)))
            stack.callback(self._servers[-1].kill)
            wait_for(lambda port=port: self._logged(port, "Server is ready"))
        wait_for(lambda: not self.daemon.status()["alerts"])

    def reload(self):
        """Gives every node the users as they are now."""
        (self.folder / "judge-users.conf").write_text(self.daemon.cli("fleet", "permissions").stdout)
        for port, server in zip(self.ports, self._servers, strict=False):
            before = self._logged(port, "Reloaded server")
            server.send_signal(signal.SIGHUP)
            wait_for(lambda port=port, before=before: self._logged(port, "Reloaded server") > before)

    def invite(self, name, url):
        machine = self.daemon.invite(name)
        machine.file.write_text(json.dumps(json.loads(machine.file.read_text()) | {"url": url}))
        self.reload()
        return machine

    def _logged(self, port, words):
        log = self.folder / f"{port}.log"
        return log.exists() and log.read_text().count(words)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_a_machine_on_another_node_judges_over_tls_until_it_is_revoked(cluster):
    daemon, far = cluster.daemon, cluster.invite("far", f"tls://127.0.0.1:{cluster.ports[1]}").start()
    assert daemon.judged_once(id := daemon.submit()) and daemon.verdict(id)["worker"] == "far"
    daemon.ok("POST", "/v1/fleet/far/revoke")
    assert far.process.wait(60) == 2 and "has been revoked" in far.log.read_text(), "before any reload"
    assert "judge-worker-far" not in daemon.cli("fleet", "permissions").stdout


def relay(listener, port, damaged):
    """Passes one connection on to `port`, and changes a secret the first time that it goes by."""

    def pump(source, sink):
        with suppress(OSError), source:
            while chunk := source.recv(1 << 20):
                if SECRET.encode() in chunk and not damaged.is_set():
                    chunk = chunk.replace(SECRET.encode(), SECRET[::-1].encode(), 1)
                    damaged.set()
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_RDWR)

    near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
    threading.Thread(target=pump, args=(near, far), daemon=True).start()
    pump(far, near)


def test_a_file_that_is_damaged_in_transit_is_fetched_again(cluster):
    damaged = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=(listener, cluster.ports[2], damaged), daemon=True).start()
        cluster.invite("plain", f"nats://127.0.0.1:{listener.getsockname()[1]}").start()
        assert cluster.daemon.judged_once(cluster.daemon.submit()) and damaged.is_set()
