"""Running named studies from the command line, each of which prints a Markdown table."""

import argparse

import numpy as np


def show(*cells):
    words = [f"{cell:.3f}".replace("nan", "") if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(words) + " |", flush=True)


def head(*names):
    show(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def run_studies(description, *studies):
    """Call those that are asked for, or else the first, as `study(samples, rng)`."""
    by_name = {study.__name__: study for study in studies}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=list(by_name)[:1], metavar="study", help=", ".join(by_name))
    parser.add_argument("--samples", type=int, help="samples for each row")
    options = parser.parse_args()
    for name in options.studies:
        print()
        by_name[name](options.samples, np.random.default_rng(0))
