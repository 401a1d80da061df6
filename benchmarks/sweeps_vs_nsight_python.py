"""Runs sweep.py under Kernelscope and under Nsight Python, and compares their wall times.

The two can't share an environment, so give Nsight Python a folder of its own:

    pip install --target /tmp/nsight nsight-python==0.9.6
    python benchmarks/sweeps_vs_nsight_python.py /tmp/nsight:$NCU_FOLDER/extras/python

0.9.6 is the last release that runs with ncu 2025.3. Neither tool locks the clocks.

The case `warm-10` needs Nsight Python 1.1's CUPTI backend, and so a run of its own:

    pip install --target /tmp/nsight11 "nsight-python[cupti]==1.1.0" cupti-python==13.4.0
    python benchmarks/sweeps_vs_nsight_python.py /tmp/nsight11 --cupti PATH/libcupti.so.13
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

SWEEP = Path(__file__).with_name("sweep.py")

# Our arguments, Nsight Python's, and how many times less wall time we aim for.
CASES = {
    "time-10": ("time 10", "time 10", 60),
    "time-100": ("time 100", "time 100", 120),
    "onepass-10": ("onepass 10", "onepass 10", 20),
    "multipass-3": ("multipass 3", "multipass 3", 7),
    "function-3": ("multipass 3 function", "multipass 3", 10),
    "multipass-40GB": ("multipass 1 kernel 40", "multipass 1 kernel 40", 3),
    "warm-10": ("warm 10", "warm 10", 4),
}


def wall_seconds(arguments: str, environment: dict[str, str]) -> float:
    command = [sys.executable, str(SWEEP), *arguments.split()]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    walls = re.findall(r"SWEEP .* wall=([\d.]+)s", done.stdout)
    if done.returncode or not walls:
        sys.exit(f"sweep.py {arguments} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    for check in re.findall(r"(?:The largest add|A second sweep) .*", done.stdout):
        print(f"  {'Nsight Python' if environment else 'Kernelscope'}: {check}")
    return float(walls[-1])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("baseline", help="the PYTHONPATH that holds Nsight Python")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES)[:-1])
    parser.add_argument("--cupti", help="the library that 1.1's CUPTI backend needs preloaded")
    parser.add_argument("--repeats", type=int, default=1, help="turns of each; medians count")
    options = parser.parse_args()
    environment = {"PYTHONPATH": options.baseline}
    if options.cupti:
        options.cases = ["warm-10"]
        environment |= {"LD_PRELOAD": options.cupti, "NSPY_NCU_INIT_AT_IMPORT": "0"}

    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"])
    ours: dict[str, float] = {}
    for case in options.cases:
        arguments, baseline, target = CASES[case]
        turns = [
            (wall_seconds(arguments, {}), wall_seconds(baseline, environment))
            for _ in range(options.repeats)
        ]
        ours[case], theirs = map(statistics.median, zip(*turns, strict=True))
        print(
            f"{case:15} Kernelscope {ours[case]:7.3f} s  Nsight Python {theirs:7.3f} s  "
            f"{theirs / ours[case]:6.1f} times less (target {target}), and "
            f"{min(other / own for own, other in turns):.1f} in the worst turn",
            flush=True,
        )
    if {"time-10", "time-100"} <= ours.keys():
        each_ms = (ours["time-100"] - ours["time-10"]) / (24 * 90) * 1e3
        print(f"each further timed launch: {each_ms:.3f} ms (target 0.1)")


if __name__ == "__main__":
    main()
