from msgspec.structs import replace

from judged.dispatch.machines import Machines, Needs
from judged.worker.messages import Hello
from tests.in_process import COMMAND, INSTALLED
from tests.served import RIGHT, RIGHT_IN_C, WRONG, Served


def test_the_daemon_needs_no_compiler_and_takes_the_languages_that_its_workers_name():
    served = Served(command=COMMAND)
    served.environment["PATH"] = "/nowhere"
    with served as daemon:
        verdicts = [daemon.judge(source)["verdict"] for source in (RIGHT, WRONG, "1 / 0", "(")]
        assert verdicts == ["AC", "WA", "RE", "CE"]
        assert "No worker has C" in daemon.post(RIGHT_IN_C, language="c").json["message"]


def test_a_daemon_that_judges_under_gvisor_gives_no_work_to_a_weaker_machine():
    machines, hello = Machines("gvisor"), Hello(size=1, pids=(1,), sandbox="", installed=INSTALLED)
    machines.greet("lab", None, hello)
    assert "under gVisor" in machines.lack(Needs("python3"))
    machines.greet("lab", None, replace(hello, backend="gvisor"))
    assert machines.lack(Needs("python3")) is None
    assert "started under the native sandbox" in machines.lack(Needs("python3", backend="native"))
