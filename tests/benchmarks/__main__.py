"""Print every table of timings: python -m tests.benchmarks"""

import subprocess
import sys

TIMINGS = [
    "accuracy time", "sharpening", "scaling", "front_end", "reports", "files", "inference", "intervals times", "modes",
    "likelihood", "recorded", "plane", "regression speed", "surveys times", "centiles speed", "scoring",
]  # fmt: skip

for name, *arguments in map(str.split, TIMINGS):
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *arguments], check=True)
