import subprocess
import sys
import time
from pathlib import Path

JUDGE = Path(sys.executable).with_name("judge")


def seconds(*command, **options):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - start
