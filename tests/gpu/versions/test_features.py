"""Each feature gives its known answer under whichever CUPTI is loaded.

tools/cupti_matrix.py runs this under each release, with a column for each test. So these are quick,
and use no framework, which would load a CUPTI of its own.
"""

import json
import subprocess
import sys
from ctypes import c_size_t, c_uint64
from pathlib import Path

import pytest

import kernelscope
from gpu.hotspots.program import Program, shares
from gpu.measuring import DRAM_READ, MANY_PASSES, MIB, ONE_PASS, TIME, samples_of, sweep
from kernelscope.cli import main

SIZE = 8 * MIB
BLOCKS = "sm__ctas_launched.sum"
PARTS = ("light", "medium", "heavy")
SEVENTHS = pytest.approx([100 / 7, 200 / 7, 400 / 7], abs=1)
PROGRAM = Path(__file__).with_name("program.py")


@pytest.fixture(scope="module")
def known():
    return Program("one_two_four.cu")


@pytest.fixture
def data(kernels):
    with kernels.zeros(SIZE) as address:
        yield address


def is_just_over(ns, known_ns, by):
    return all(known_ns <= each <= known_ns + by for each in ns)


def test_timing(kernels):
    times = samples_of(lambda: kernels.spin(50_000), runs=5)[TIME]
    assert len(times) == 5 and is_just_over(times, 50_000, by=1200), times


def test_bench_with_copies(kernels, data):
    def work(ns):
        half = SIZE // 2
        target, source = c_uint64(data), c_uint64(data + half)
        kernels.call("cuMemcpyDtoDAsync_v2", target, source, c_size_t(half), None)
        kernels.spin(ns)

    result = kernelscope.bench(lambda: work(50_000), count_copies=True)
    [spin], [copy] = result.kernels, result.copies
    assert is_just_over([spin.median_ns], 50_000, by=1200)
    assert (copy.kind, copy.bytes, copy.per_call) == ("copy", SIZE // 2, 1)
    assert result.median_ns == pytest.approx(spin.median_ns + copy.median_ns, rel=0.02)
    halved = kernelscope.compare(lambda: work(100_000), lambda: work(50_000))
    assert (halved.verdict, halved.ratio) == ("faster", pytest.approx(0.5, abs=0.01))


def test_one_pass(kernels, data):
    def work():
        kernels.read_all(data, SIZE)
        kernels.spin(50_000)

    samples = samples_of(work, before=lambda: kernels.spin(1000), runs=3, metrics=ONE_PASS)
    assert samples.Kernel.tolist() == ["read_all", "spin"] * 3
    assert samples[DRAM_READ][::2].tolist() == pytest.approx([SIZE] * 3, rel=0.02)
    assert is_just_over(samples[TIME][1::2], 50_000, by=2500), "the host's gaps are left out"


def replay(kernels, data, mode):
    """Gives the number of passes, and how often the kernel was applied in a run."""

    def body():
        with kernelscope.annotate("increment"):
            kernels.increment(data, SIZE)
        with kernelscope.annotate("spin"):
            kernels.spin(50_000)

    results = sweep(body, runs=2, metrics=[*MANY_PASSES, BLOCKS], replay_mode=mode)
    samples = results.samples().set_index("Annotation")
    assert samples[MANY_PASSES].notna().all(axis=None)
    assert samples[DRAM_READ]["increment"].tolist() == pytest.approx([SIZE] * 2, rel=0.02)
    assert samples[BLOCKS].tolist() == [SIZE // 4 // 256, 1] * 2
    assert mode == "range" or is_just_over(samples[TIME]["spin"], 50_000, by=2500)
    units = results.raw_dataframe().groupby("Metric", sort=False).Unit.first()
    assert units.tolist() == ["ns", "byte", "byte", "inst", "%", "%", "%", "block"]
    passes = int(results.tables.setting("passes"))
    assert passes > 1
    return passes, kernels.int_at(data) / 2


def test_kernel_replay(kernels, data):
    _, applied = replay(kernels, data, "kernel")
    assert applied == 1


def test_function_replay(kernels, data):
    passes, applied = replay(kernels, data, "function")
    assert applied == passes


def test_range_replay(kernels, data):
    passes, applied = replay(kernels, data, "range")
    assert applied == passes


def test_sampled(kernels, data):
    def work():
        kernels.read_all(data, SIZE)
        kernels.spin(50_000)

    samples = samples_of(work, runs=2, warmup=1, metrics=["sampled", BLOCKS], replay_mode="sampled")
    assert samples[BLOCKS][::2].tolist() == pytest.approx([SIZE // 16 // 256] * 2, abs=4)
    if DRAM_READ in samples:  # CUPTI samples it from 12.9 on
        assert samples[DRAM_READ][::2].tolist() == pytest.approx([SIZE] * 2, rel=0.02)
    assert is_just_over(samples[TIME][1::2], 50_000, by=1200)


def test_hotspots(known):
    assert shares(kernelscope.hotspots(known.work("one_two_four", 20000)), *PARTS) == SEVENTHS


def test_graph_hotspots(known):
    assert shares(kernelscope.hotspots(known.graph_of(("one_two_four", 20000))), *PARTS) == SEVENTHS


def test_graph_counts(known):
    """Each measurement finalizes CUPTI, which must not make it lose sight of graphs."""
    graph, direct = known.graph_of(("one_two_four", 2000)), known.work("one_two_four", 2000)
    counts = [
        kernelscope.hotspots(work, counters=True).instructions().InstructionsExecuted.sum()
        for work in (direct, graph)
    ]
    assert counts[0] == counts[1] > 0


def test_new_code_after_hotspots(known):
    """What sampling leaves behind must not trip over a module that is loaded later."""

    def new_work():
        return Program("one_two_four.cu").work("one_two_four", 20000)

    kernelscope.hotspots(known.work("one_two_four", 20000))
    assert shares(kernelscope.hotspots(new_work()), *PARTS) == SEVENTHS
    assert samples_of(new_work(), metrics=[BLOCKS])[BLOCKS].tolist() == [64]
    assert shares(kernelscope.hotspots(new_work()), *PARTS) == SEVENTHS


def record(folder, *options):
    path = folder / "profile.json"
    command = [sys.executable, "-m", "kernelscope", "run", "-o", path, *options]
    subprocess.run([*command, "--", sys.executable, PROGRAM], check=True, timeout=60)
    return kernelscope.load(path)


def test_run_metrics(tmp_path):
    samples = record(tmp_path, "--metrics", f"{TIME},{BLOCKS}").samples()
    assert samples.Kernel.tolist() == ["one_two_four"] * 10
    assert samples[BLOCKS].tolist() == [64] * 10
    assert samples[TIME].max() < 1.02 * samples[TIME].min()


def test_run_hotspots(tmp_path):
    assert shares(record(tmp_path, "--hotspots").hotspots(), *PARTS) == SEVENTHS


def test_doctor(capsys):
    main(["doctor", "--json"])
    checks = {check["check"]: check for check in json.loads(capsys.readouterr().out)}
    for name in ("timing", "bench", "counters", "replay", "hotspots"):
        assert checks[name]["ok"], checks[name]
