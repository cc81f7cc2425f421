import re
from pathlib import Path

from judged.api.app import ROUTES


def test_the_manual_lists_every_endpoint_with_its_role_and_no_other():
    rows = re.findall(
        r"^\| (`[A-Z]+ /.*?) \| (\w+) \|", (Path(__file__).parents[2] / "docs/api.md").read_text(), re.M
    )
    listed = {
        (call, role.replace("anyone", "contestant"))
        for calls, role in rows
        for call in re.findall("`(.*?)`", calls)
    }
    assert listed == {(f"{route.method} {route.path.replace(':.+', '')}", route.role) for route in ROUTES}
