from tests.in_process import COMMAND
from tests.served import RIGHT, RIGHT_IN_C, WRONG, Served


def test_the_daemon_needs_no_compiler_and_takes_the_languages_that_its_workers_name():
    served = Served(command=COMMAND)
    served.environment["PATH"] = "/nowhere"
    with served as daemon:
        verdicts = [daemon.judge(source)["verdict"] for source in (RIGHT, WRONG, "1 / 0", "(")]
        assert verdicts == ["AC", "WA", "RE", "CE"]
        assert "No worker has C" in daemon.post(RIGHT_IN_C, language="c").json["message"]
