"""Sweeps whose configs are measured in workers' child processes, on a real GPU."""

import functools
import multiprocessing
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor

import pytest

import kernelscope
from gpu.kernels import KnownAnswers

pytest.importorskip("cloudpickle")

GIB = 2**30

kernel = functools.partial(kernelscope.analyze.kernel, verbosity=kernelscope.VerbosityLevel.SILENT)


def lazy_kernels():
    """Compiles in the process that first calls it. Being local, it travels by value."""
    loaded = []

    def get():
        loaded[:] = loaded or [KnownAnswers()]
        return loaded[0]

    return get


def run_script(tmp_path, code, *arguments):
    (tmp_path / "script.py").write_text(textwrap.dedent(code))
    command = [sys.executable, "script.py", *map(str, arguments)]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)


def test_two_workers_on_one_gpu_measure_what_a_local_sweep_does():
    kept = []  # so that no buffer is freed during a later sweep

    def times(**options):
        kernels, buffers = lazy_kernels(), []
        kept.append(buffers)

        def body(mib):
            # One buffer a process: allocating and clearing one each run competes for bandwidth.
            if not buffers:
                zeros = kernels().zeros(GIB)
                buffers.extend([zeros, zeros.__enter__()])
            with kernelscope.annotate("read"):
                kernels().read_all(buffers[1], mib * 2**20)
            with kernelscope.annotate("spin"):
                kernels().spin(100 * mib)

        results = kernel(configs=range(304, 1025, 48), runs=50, warmup=50, **options)(body)()
        return results.to_dataframe().set_index(["Annotation", "mib"])["AvgValue"], results

    (local, _), (again, _) = times(), times()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        spread, results = times(executor=pool)
    for name, other in (("two workers", spread), ("a second local sweep", again)):
        worst = abs(other / local - 1).groupby("Annotation").max().map("{:.2%}".format)
        print(f"{name} against a local sweep, at worst: {worst.to_dict()} (target 1%)")
    assert results.tables.row_count("processes") == 2
    assert (spread / local).between(0.99, 1.01).all()


@pytest.mark.faults
def test_an_illegal_access_costs_one_config_of_twenty():
    kernels = lazy_kernels()

    @kernel(configs=range(20), devices="all")
    def body(n):
        with kernels().zeros(4096) as address, kernelscope.annotate("work"):
            kernels().increment(8 if n == 7 else address, 4096)

    with pytest.warns(RuntimeWarning, match="ILLEGAL_ADDRESS"):
        frame = body().to_dataframe()
    print(frame["FailureReason"][7])
    assert frame["NumRuns"].tolist() == [int(n != 7) for n in range(20)]


@pytest.mark.faults
def test_a_sweep_that_is_killed_halfway_resumes(tmp_path):
    code = """
        import os, signal, sys, kernelscope
        from gpu.kernels import KnownAnswers

        kernels = KnownAnswers()

        @kernelscope.analyze.kernel(configs=range(1, 21), resume="sweep.jsonl", output="quiet")
        def body(n):
            if n == int(sys.argv[1]):
                os.kill(os.getpid(), signal.SIGKILL)
            print(n, flush=True)
            with kernelscope.annotate("spin"):
                kernels.spin(n * 10_000)

        body().save("profile.json")
    """
    killed, resumed = run_script(tmp_path, code, 11), run_script(tmp_path, code, 0)
    assert (killed.returncode, resumed.returncode) == (-signal.SIGKILL, 0), resumed.stderr
    assert (killed.stdout + resumed.stdout).split() == [str(n) for n in range(1, 21)]
    frame = kernelscope.load(tmp_path / "profile.json").to_dataframe()
    assert (frame["AvgValue"] // 10_000).tolist() == frame["n"].tolist() == list(range(1, 21))


def test_a_function_may_change_pytorchs_backend_settings(torch):
    @kernel(configs=[False, True], devices="all", runs=3, warmup=1, combine_kernel_metrics=max)
    def body(tf32):
        torch.backends.cuda.matmul.allow_tf32 = tf32
        a = torch.ones(2048, 2048, device="cuda")
        with kernelscope.annotate("matmul"):
            a @ a

    exact_ns, tf32_ns = body().to_dataframe()["AvgValue"]
    assert tf32_ns < exact_ns or torch.cuda.get_device_capability() < (8, 0)


def test_a_triton_kernel_travels_from_a_script(tmp_path):
    pytest.importorskip("triton")
    code = """
        import kernelscope, torch, triton, triton.language as tl

        @triton.jit
        def twice(x):
            return 2 * x

        @triton.jit
        def scale(x, BLOCK: tl.constexpr):
            at = x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(at, twice(tl.load(at)))

        @kernelscope.analyze.kernel(configs=[256, 1024], devices="all", hotspots=True)
        def body(block):
            x = torch.ones(2**20, device="cuda")
            with kernelscope.annotate("scale"):
                scale[(len(x) // block,)](x, block)
            assert x.sum() == 2 * len(x)

        results = body()
        print(*results.to_dataframe()["Kernel"], *set(results.hotspots().functions()["File"]))
    """
    finished = run_script(tmp_path, code)
    assert finished.stdout.endswith(f"scale scale {tmp_path / 'script.py'}\n"), finished.stderr
