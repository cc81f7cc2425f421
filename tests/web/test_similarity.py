import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.processes import started_by
from tests.served import JUDGE, wait_for, write_problem
from tests.similarity.programs import disguise, solution


def finished(visitor, address):
    return wait_for(lambda: "Compare again" in (page := visitor.text(address)) and page)


def test_the_jury_reads_the_report_and_asks_for_a_new_one(site):
    cup, address = site.contest("alike", ["sim1", "sim2", "sim3"]), "/contests/alike/similar"
    jury = site.visitor("simjury", "jury")
    assert "0 pairs among 0 submissions" in finished(jury, address)
    first = cup.play("sim1", solution(1, "py") + "# <script>", minute=1)
    cup.play("sim2", disguise(solution(1, "py"), "py"), minute=3)
    cup.play("sim3", solution(2, "py"))
    assert jury.post(address).status == 303
    page = finished(jury, address)
    assert "1 pair among 3 submissions" in page
    assert f'"/submissions/{first["submission_id"]}"' in page
    assert "0:02:00" in page

    report = jury.get(address + "/report")
    assert b'id="pair-1"' in report.body
    assert b"# &lt;script&gt;" in report.body
    assert report.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert site.visitor("sim1").get(address + "/report").status == 403

    site.at(200)
    cup.do("DELETE")
    site.contest("alike")
    assert "0 pairs among 0 submissions" in finished(jury, address)


def test_a_comparison_that_is_killed_says_so_and_can_be_repeated(site):
    site.contest("killed")
    jury, address = site.visitor("simjury", "jury"), "/contests/killed/similar"

    with ThreadPoolExecutor() as threads:
        threads.submit(jury.text, address)
        wait_for(lambda: started_by(site.process.pid, "judged.similarity.reporter"))[0].kill()
    assert "did not finish" in finished(jury, address)
    jury.post(address)
    assert "0 pairs" in finished(jury, address)


def test_the_command_joins_contests_by_problem_and_not_by_label(site):
    a, b = (write_problem(site.folder / "packages" / name) for name in ("sim-a", "sim-b"))
    old = site.contest("then", ["sim1", "sim2"], [a, b])
    copied = [old.play(user, solution(1, "py"))["submission_id"] for user in ("sim1", "sim2")]
    site.at(200)
    old.do("POST", "/release", {})
    new = site.contest("now", ["sim3"], [b, a])
    new.play("sim3", solution(1, "py"), "A")
    copy = new.play("sim3", solution(1, "py"), "B")["submission_id"]

    def pairs(*options):
        output = subprocess.check_output([*JUDGE, "similar", "--json", *options], env=site.environment)
        return {
            (pair["problem"], *sorted(map(int, (pair["a"], pair["b"]))))
            for pair in json.loads(output)["pairs"]
        }

    assert pairs("--contest", "now", "--against", "then") == {("B", id, copy) for id in copied}
    both = {("sim-a", *copied), *(("sim-a", id, copy) for id in copied)}
    assert pairs("--contest", "now", "--contest", "then") == both

    export = site.folder / "then.zip"
    export.write_bytes(old.call("GET", "/export").body)
    output = subprocess.check_output(
        [*JUDGE, "similar", "--contest", "now", "--against", export], env=site.environment
    )
    assert f"(#{copied[0]})" in output.decode()
    assert b"2 pairs" in output
