"""Adds the estimates of `ncu --set full` to each pair that record.py has saved in a folder.

It needs what record.py needs, and ncu. Only the names of ncu's rules and their numbers are kept.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpus import PAIRS

NCU = ["ncu", "--clock-control", "none", "--set", "full", "--profile-from-start", "off", "--csv"]
ESTIMATES = "ncu.json"


def launch(names: list[str], budget_s: float) -> None:
    """Shows ncu the first side of each pair, once."""
    import torch

    import launchers

    deadline = time.monotonic() + budget_s
    for name in names:
        pair = next(pair for pair in PAIRS if pair.name == name)
        arguments = launchers.make_arguments(pair)  # the launch has only their addresses
        launch_side = launchers.prepare(pair, pair.sides[0], arguments)
        launch_side()
        torch.cuda.synchronize()
        torch.cuda.empty_cache()  # ncu saves and restores all that is allocated
        with torch.cuda.profiler.profile():
            launch_side()
            torch.cuda.synchronize()
        if time.monotonic() > deadline:
            return


def estimates_of(report: str) -> dict[int, dict[str, float]]:
    """For each kernel in turn, the percentage of its time that each rule promises to save."""
    found: dict[int, dict[str, float]] = {}
    for row in csv.DictReader(line for line in report.splitlines() if line.startswith('"')):
        if not row["CC"]:  # a line of a table inside a section
            continue
        of_kernel = found.setdefault(int(row["ID"]), {})
        if percent := row.get("Estimated Speedup"):
            rule = row["Rule Name"]
            of_kernel[rule] = max(float(percent), of_kernel.get(rule, 0))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budget", type=float, default=300, help="start no pair after this, in s")
    parser.add_argument("--launch", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.launch:
        return launch(options.launch, options.budget)
    labels = sorted(options.folder.glob("*/*/label.json"), reverse=True)  # those set aside first
    folders = [label.parent for label in labels if not label.with_name(ESTIMATES).exists()]
    if not folders:
        parser.error(f"{options.folder} has no pair that lacks ncu's estimates. Run record.py.")
    with tempfile.NamedTemporaryFile("r") as report:
        own = [sys.executable, *sys.argv, "--launch", *(folder.name for folder in folders)]
        subprocess.run([*NCU, "--log-file", report.name, *own], check=True)
        found = estimates_of(report.read())
    for at, estimates in found.items():
        (folders[at] / ESTIMATES).write_text(json.dumps(estimates) + "\n")
    print(f"{len(found)} of {len(folders)} pairs have ncu's estimates.")
    return None


if __name__ == "__main__":
    main()
