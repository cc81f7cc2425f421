"""Run every benchmark, or the named ones, one after another."""

import os
import subprocess
import sys
from pathlib import Path

conplag = os.environ.get("CONPLAG")
ARGUMENTS = {
    "check": os.environ.get("PACKAGES", "").split(),
    "similarity": ["--conplag", conplag] if conplag else [],
}

status = 0
for name in sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py")):
    print(f"\n== {name}", flush=True)
    status |= subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}", *ARGUMENTS.get(name, ())])
sys.exit(bool(status))
