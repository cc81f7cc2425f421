"""Run every benchmark, or the named ones, one after another."""

import os
import pkgutil
import subprocess
import sys

ARGUMENTS = {
    "check": os.environ.get("PACKAGES", "").split(),
    "generate": os.environ.get("GENERATED", "").split(),
    "similarity": [
        f"--{name.lower()}={os.environ[name]}" for name in ("CONPLAG", "SOCO") if os.environ.get(name)
    ],
}

EVERY = [
    found.name for found in pkgutil.iter_modules([os.path.dirname(__file__)]) if found.name != "__main__"
]

status = 0
for name in sys.argv[1:] or EVERY:
    print(f"\n== {name}", flush=True)
    status |= subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}", *ARGUMENTS.get(name, ())])
sys.exit(bool(status))
