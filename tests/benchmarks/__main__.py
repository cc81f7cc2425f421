"""Run every benchmark, or the named ones, one after another."""

import os
import subprocess
import sys
from pathlib import Path

NEEDS_FOLDER = {"check": "PACKAGES", "similarity": "CONPLAG"}

status = 0
for name in sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py")):
    print(f"\n== {name}", flush=True)
    folders = os.environ.get(NEEDS_FOLDER.get(name, ""), "").split()
    status |= subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}", *folders])
sys.exit(bool(status))
