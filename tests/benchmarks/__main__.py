"""Print every table of timings: python -m tests.benchmarks"""

import subprocess
import sys

for name in (
    "sharpening",
    "scaling",
    "front_end",
    "intervals",
    "inference",
    "modes",
    "likelihood",
    "recorded",
    "plane",
):
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
