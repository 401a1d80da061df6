"""What the hard cases share: known answers, a small sweep, and processes of their own."""

import ctypes
import operator
import os
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import kernelscope
from gpu.hard_cases import program

TIME = "gpu__time_duration.sum"
BLOCKS = "sm__ctas_launched.sum"
"""A counter whose true value is the size of the grid."""

SLACK_NS = 1200


def assert_spun(measured_ns, true_ns, kernels=1):
    assert true_ns <= measured_ns <= true_ns + kernels * SLACK_NS, (measured_ns, true_ns)


def assert_timing_works():
    assert_spun(kernelscope.bench(lambda: program.spin(10_000)).median_ns, 10_000)


def loaded_cupti():
    return ctypes.CDLL(re.search(r"/\S+/libcupti\.so\S*", Path("/proc/self/maps").read_text())[0])


def sweep(work, *, annotated=True, **options):
    """Sweeps `work` as one annotation, and gives the frame of its launches."""

    @kernelscope.analyze.kernel(combine_kernel_metrics=operator.add, output="quiet", **options)
    def run():
        if not annotated:
            return work()
        with kernelscope.annotate("work"):
            work()
        return None

    return run().samples()


def run_alone(*steps, under=(), timeout_s=120):
    """Calls functions of one test file in a new process, each even if the last one failed."""
    program.library_path()
    code = f"from {__name__} import run_steps; run_steps()"
    names = [step.__name__ for step in steps]
    command = [*under, sys.executable, "-c", code, steps[0].__code__.co_filename, *names]
    # A file, because a pipe stays open for as long as any helper that the process left running.
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(f"Stopped after {timeout_s} s.")
        log.seek(0)
        output = log.read()
    print(output)
    return subprocess.CompletedProcess(command, process.returncode, output)


def run_steps():
    import faulthandler
    import runpy

    faulthandler.enable()
    _, path, *names = sys.argv
    functions = runpy.run_path(path)
    for name in names:
        try:
            functions[name]()
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException:
            print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
        else:
            print(f"PASSED {name}", flush=True)


def assert_passed(process, step):
    assert f"PASSED {step.__name__}\n" in process.stdout, process.stdout
    assert process.returncode == 0, process.stdout


def assert_passes_alone(step, **options):
    assert_passed(run_alone(step, **options), step)
