"""Measures five PyTorch kernels with `ncu --set full` and with Kernelscope, and compares them.

It needs a GPU, permission for its counters, PyTorch and ncu, and takes about two minutes. The exit
status is 1 if a target is missed.
"""

import argparse
import csv
import importlib
import json
import math
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Launch = dict[str, float | str]
Readings = dict[str, dict[str, list[float | str]]]
"""For each kernel and metric, the value of each repeat."""

KERNELS = ("add", "softmax", "reduction", "fp32 matmul", "bf16 matmul")
SIZE = 2048
REPEATS = 3
THROUGHPUT_TOLERANCE = 0.05
LAUNCH_SHARE = 0.9
WRITES = "dram__bytes_write.sum"
LINK_UNITS = ("pcie__", "nvlrx__", "nvltx__", "ctc__")
ROUNDING = 0.005001  # ncu prints two decimals

# ncu gives these by name, and Kernelscope by CUDA's number.
NUMBER_OF = {"PolicySpread": 1.0, "PolicyLoadBalancing": 2.0}
KINDS = {
    "launch figures": r"^launch__|__maximum_warps_",
    "device attributes": r"^device__attribute_",
    "instruction counts": r"^[a-z0-9]+__\w*inst_executed\w*\.sum$",
    "throughputs": r"^[a-z0-9]+__\w+\..*(pct_of_peak|per_second)",
}


def workload() -> dict[str, Callable[[], object]]:
    import torch

    torch.manual_seed(0)
    a, b = torch.randn(2, SIZE, SIZE, device="cuda")
    half = a.bfloat16()
    launches: list[Callable[[], object]] = [
        lambda: a + b,
        lambda: torch.softmax(a, 1),
        lambda: a.sum(1),
        lambda: a @ b,
        lambda: half @ half,
    ]
    for launch in launches:
        launch()
    torch.cuda.synchronize()
    return dict(zip(KERNELS, launches, strict=True))


def run_under_ncu(repeats: int) -> None:
    import torch

    launches = workload()
    torch.cuda.profiler.start()
    for launch in [*launches.values()] * repeats:
        launch()
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()


def ncu(options: list[str], program: list[str]) -> tuple[list[Launch], dict[str, str]]:
    """Each launch's metrics, and their units."""
    table = ["--csv", "--page", "raw", "--print-units", "base", "--disable-extra-suffixes"]
    command = ["ncu", "--clock-control", "none", *table, *options, *program]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"ncu failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    lines = [line for line in done.stdout.splitlines() if line.startswith('"')]
    units, *rows = csv.DictReader(lines)
    # ncu gives these for each instruction, and so without the suffix for a kernel's total.
    names = {
        name: name + ".sum" if re.fullmatch(r"smsp__sass_\w+prop_\w+", name) else name
        for name in units
        if "_" in name
    }
    launches = [{names[name]: number(row[name]) for name in names} for row in rows]
    return launches, {names[name]: units[name] for name in names}


def number(text: str) -> float | str:
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return NUMBER_OF.get(text, text)


def measure_with_ncu(options: list[str], repeats: int) -> tuple[Readings, dict[str, str]]:
    program = [sys.executable, __file__, "--under-ncu", str(repeats)]
    launches, units = ncu(["--profile-from-start", "off", *options], program)
    if len(launches) != repeats * len(KERNELS):
        sys.exit(f"ncu saw {len(launches)} launches, not one for each operation.")
    return {
        kernel: {name: [one[name] for one in launches[at :: len(KERNELS)]] for name in launches[0]}
        for at, kernel in enumerate(KERNELS)
    }, units


def measure_with_kernelscope(names: list[str], replay_mode: str = "kernel") -> Readings:
    import kernelscope

    launches = workload()

    @kernelscope.analyze.kernel(
        metrics=names,
        runs=REPEATS,
        replay_mode=replay_mode,
        verbosity=kernelscope.VerbosityLevel.SILENT,
    )
    def sweep() -> None:
        for kernel, launch in launches.items():
            with kernelscope.annotate(kernel):
                launch()

    by_kernel = sweep().samples().groupby("Annotation")
    return {str(kernel): rows[names].to_dict("list") for kernel, rows in by_kernel}


def served(names: Iterable[str]) -> list[str]:
    """Those in the catalogue, whose counters are all that CUPTI's host API lists."""
    import kernelscope

    found = kernelscope.metrics.search()
    known = {
        name + suffix
        for name, suffixes in zip(found["Name"], found["Suffixes"], strict=True)
        for suffix in suffixes or [""]
    }
    return [name for name in names if name in known]


def kind_of(name: str) -> str:
    return next((kind for kind, pattern in KINDS.items() if re.search(pattern, name)), "others")


def numbers_in(values: list[float | str]) -> list[float]:
    return [value for value in values if isinstance(value, float) and not math.isnan(value)]


def verdict(name: str, ours: list[float | str], theirs: list[float | str]) -> str:
    """One of "agree", "in spread", "differ", "absent" and, if ncu has no value either, "none"."""
    numbers = numbers_in(theirs)
    if not numbers:
        return "none"
    if not numbers_in(ours):
        return "absent"
    mine, expected = statistics.median(numbers_in(ours)), statistics.median(numbers)
    tolerance = THROUGHPUT_TOLERANCE if kind_of(name) in ("throughputs", "others") else 0
    if abs(mine - expected) <= tolerance * abs(expected) + ROUNDING:
        return "agree"
    in_spread = abs(mine - expected) <= max(numbers) - min(numbers) + ROUNDING
    return "in spread" if in_spread else "differ"


def verdicts(ours: Readings, theirs: Readings) -> dict[tuple[str, str], str]:
    return {
        (name, kernel): verdict(name, values, theirs[kernel][name])
        for kernel in KERNELS
        for name, values in ours[kernel].items()
    }


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{step}: {time.perf_counter() - start:.1f} s", flush=True)


def measure(save: Path | None) -> dict[str, Any]:
    """ncu is slow, so it repeats only the counters on which the first run disagrees."""
    readings: dict[str, Any] = {}

    def keep(**more: Any) -> None:
        readings.update(more)
        if save:
            save.write_text(json.dumps(readings))

    with timed("ncu --set full, 1 run, with its start-up"), ThreadPoolExecutor(1) as pool:
        pool.submit(importlib.import_module, "torch")
        theirs, units = measure_with_ncu(["--set", "full"], 1)
    keep(theirs=theirs, units=units)
    names = served(theirs[KERNELS[0]])
    with timed(f"Kernelscope, {REPEATS} runs"):
        ours = measure_with_kernelscope(names)
    keep(ours=ours)
    with timed("Kernelscope, in other ways"):
        inside = [name for name in names if not name.startswith(LINK_UNITS)]
        variants = {
            "without link counters": measure_with_kernelscope(inside),
            "by function replay": measure_with_kernelscope(names, "function"),
        }
    keep(variants=variants)
    disputed = {
        name
        for side in (ours, *variants.values())
        for (name, _), found in verdicts(side, theirs).items()
        if found == "differ" and kind_of(name) in ("instruction counts", "throughputs")
    }
    if disputed:
        with timed(f"ncu, {REPEATS - 1} more runs of {len(disputed)} metrics"):
            again, _ = measure_with_ncu(["--metrics", ",".join(sorted(disputed))], REPEATS - 1)
        for kernel in KERNELS:
            for name in disputed:
                theirs[kernel][name] += again[kernel].get(name, [])
    with timed("ncu, DRAM writes in one pass"):
        alone, _ = measure_with_ncu(["--metrics", WRITES], REPEATS)
    keep(alone=alone)
    return readings


def report_names(ours: Readings, theirs: Readings, units: dict[str, str]) -> bool:
    import kernelscope

    every, have = list(theirs[KERNELS[0]]), list(ours[KERNELS[0]])
    left = [name for name in every if name not in have]
    families = dict(Counter(re.split("_|:", name)[0] for name in left))
    print(f"ncu reports {len(every)} names, and {len(have)} are served. Not served: {families}")
    launch = [name for name in every if name.startswith("launch__")]
    missing = [name for name in launch if name in left]
    share = 1 - len(missing) / len(launch)
    print(f"launch__*: {share:.1%} of {len(launch)} (target {LAUNCH_SHARE:.0%}), not {missing}")
    found = kernelscope.metrics.expand(have)
    other_units = {
        name: (unit, units[name])
        for name, unit in zip(found["Name"], found["Unit"], strict=True)
        if unit != units[name]
    }
    print(f"Units that are not ncu's: {other_units or 'none'}")
    return share >= LAUNCH_SHARE and not other_units


def report_values(ours: Readings, theirs: Readings) -> bool:
    found = verdicts(ours, theirs)
    columns = ("agree", "in spread", "differ", "absent", "none")
    print(f"\n{'values':20}" + "".join(f"{column:>11}" for column in columns))
    for kind in (*KINDS, "others"):
        own = [outcome for (name, _), outcome in found.items() if kind_of(name) == kind]
        print(f"{kind:20}" + "".join(f"{own.count(column):11}" for column in columns))
    misses = [
        (name, kernel)
        for (name, kernel), outcome in sorted(found.items())
        if outcome == "absent" or (outcome == "differ" and kind_of(name) != "others")
    ]
    for name, kernel in misses:
        mine, expected = (numbers_in(side[kernel][name]) for side in (ours, theirs))
        print(
            f"{name}, {kernel}: {statistics.median(mine or [math.nan]):.6g}; "
            f"ncu {min(expected):.6g} to {max(expected):.6g}"
        )
    return not misses


def report_variants(variants: dict[str, Readings], theirs: Readings) -> None:
    """Shows how many of the misses come from the way of collecting."""
    print()
    for how, ours in variants.items():
        found = verdicts(ours, theirs)
        own = Counter(found[key] for key in found if kind_of(key[0]) == "throughputs")
        close = own["agree"] + own["in spread"]
        print(f"Throughputs that agree {how}: {close} of {own.total() - own['none']}")


def report_writes(readings: dict[str, Any]) -> None:
    """These differ the most, and so do ncu's own when it doesn't replay."""
    columns = {"Kernelscope": "ours", "ncu --set full": "theirs", "ncu, one pass": "alone"}
    print(f"\n{WRITES:22}" + "".join(f"{column:>16}" for column in columns))
    for kernel in KERNELS:
        medians = (statistics.median(readings[key][kernel][WRITES]) for key in columns.values())
        print(f"{kernel:22}" + "".join(f"{median:16,.0f}" for median in medians))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep every reading, as JSON")
    parser.add_argument("--load", type=Path, metavar="FILE", help="report on saved readings")
    parser.add_argument("--under-ncu", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.under_ncu:
        run_under_ncu(arguments.under_ncu)
        return 0
    readings = json.loads(arguments.load.read_text()) if arguments.load else measure(arguments.save)
    ours, theirs = readings["ours"], readings["theirs"]
    targets_met = [report_names(ours, theirs, readings["units"]), report_values(ours, theirs)]
    report_variants(readings["variants"], theirs)
    report_writes(readings)
    return int(not all(targets_met))


if __name__ == "__main__":
    sys.exit(main())
