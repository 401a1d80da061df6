"""Times how long it takes to see inside a 2 ms kernel, with Kernelscope and with ncu.

Each tool's cost is what it adds to a new process that launches the kernel once. It needs a GPU,
permission for its counters, CuPy and ncu. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "tests/gpu/hotspots/one_two_four.cu"
NCU = ["ncu", "--clock-control", "none", "-k", "one_two_four"]
STEPS = 20000
# For each of our tools: ncu's like options, our longest time in s, and the least ratio to ncu's.
TOOLS = {
    "hotspots": (["--section", "SourceCounters"], 1, 4),
    "explain": (["--set", "full"], 1.5, 2),
}


def run_program(tool: str) -> None:
    import cupy

    kernel = cupy.RawKernel(SOURCE.read_text(), "one_two_four", options=("-lineinfo",))
    data = cupy.zeros(64 * 128, dtype=cupy.float32)

    def launch() -> None:
        kernel((64,), (128,), (data, STEPS))

    launch()
    cupy.cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    if tool != "plain":
        import kernelscope

        print(getattr(kernelscope, tool)(launch))
    print(time.perf_counter() - start)


def run(prefix: list[str], mode: str) -> tuple[float, str]:
    """The process's wall time and output."""
    start = time.perf_counter()
    command = [*prefix, sys.executable, __file__, "--program", mode]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - start, done.stdout


def compare(tool: str, repeats: int) -> bool:
    ncu_options, longest_s, least_ratio = TOOLS[tool]
    run([], "plain")  # fills CuPy's cache
    plain = statistics.median(run([], "plain")[0] for _ in range(repeats))
    ours = [run([], tool) for _ in range(repeats)]
    ncu_adds = statistics.median(run(NCU + ncu_options, "plain")[0] for _ in range(repeats)) - plain
    we_add = statistics.median(wall for wall, _ in ours) - plain
    to_text = statistics.median(float(output.split()[-1]) for _, output in ours)
    ratio = ncu_adds / to_text
    print(ours[0][1].rsplit("\n", 2)[0])
    print(f"\nThe program alone takes {plain:.2f} s. ncu adds {ncu_adds:.2f} s, we {we_add:.2f} s.")
    print(f"From call to text: {to_text:.2f} s (target {longest_s:g} s or less)")
    print(f"That is {ratio:.1f} times less than ncu adds (target {least_ratio})")
    return to_text <= longest_s and ratio >= least_ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", nargs="?", choices=TOOLS, default="hotspots")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--program", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.program:
        run_program(arguments.program)
        return 0
    return 0 if compare(arguments.tool, arguments.repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
