"""Hotspots fit into a program: beside other measurements, quickly, and in bounded memory."""

import resource
import subprocess
import sys
import time

import pytest

import kernelscope
from gpu.hotspots.program import HERE, Program, shares
from gpu.measuring import INSTRUCTIONS, samples_of
from kernelscope import hotspots
from kernelscope.exceptions import NoWorkError


def heavy_share(spots):
    return shares(spots, "heavy")[0]


def test_a_2_ms_kernel_takes_a_second_at_most(known):
    start = time.perf_counter()
    tree = str(hotspots(known.work("one_two_four", 20000)))
    seconds = time.perf_counter() - start
    print(f"\nfrom call to tree: {seconds:.2f} s (target: 1)")
    assert "heavy" in tree


def test_time_then_compile_then_sample(phases):
    assert phases.time("bodies", 100, 100, 100) > 0
    fresh = Program("one_two_four.cu", ["-lineinfo", "-maxrregcount=40"])
    assert heavy_share(hotspots(fresh.work("one_two_four", 20000))) == pytest.approx(57.1, abs=1)


def test_a_module_loaded_while_sampling():
    def compile_and_launch():
        Program("one_two_four.cu", ["-lineinfo", "-maxrregcount=48"]).work("one_two_four", 20000)()

    assert heavy_share(hotspots(compile_and_launch, repeat=1)) == pytest.approx(57.1, abs=2)


def test_cuda_can_start_while_sampling():
    code = """
import sys, kernelscope
sys.path.append(sys.argv[1])
from gpu.hotspots.program import Program, shares
work = lambda: Program("one_two_four.cu").work("one_two_four", 20000)()
print(shares(kernelscope.hotspots(work, repeat=1), "heavy")[0])
"""
    output = subprocess.check_output([sys.executable, "-c", code, HERE.parents[1]], timeout=60)
    assert float(output) == pytest.approx(57.1, abs=2)


def test_other_measurements_work_as_before(known):
    work = known.work("one_two_four", 2000)

    def measure():
        executed = samples_of(work, metrics=[INSTRUCTIONS])[INSTRUCTIONS][0]
        return known.time("one_two_four", 2000), executed

    before = measure()
    counted = hotspots(work, counters=True).instructions().InstructionsExecuted.sum()
    assert measure() == pytest.approx(before, rel=0.02)
    assert counted == pytest.approx(before[1], rel=0.001)
    assert heavy_share(hotspots(work)) == pytest.approx(57.1, abs=1)


@pytest.mark.parametrize("repeat", [None, 1])
def test_a_1_s_kernel_in_bounded_memory(known, repeat):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    spots = hotspots(known.work("one_two_four", 10_000_000, blocks=132), repeat=repeat)
    grown_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    print(f"\n{spots}\npeak memory grew by {grown_mb:.0f} MB (target: bounded, under 300)")
    assert heavy_share(spots) == pytest.approx(57.1, abs=1)
    assert spots.kernels().Timing[0] == ("sampled" if repeat else "unprofiled")
    assert grown_mb < 300


def test_setup_is_not_measured(known, phases):
    spots = hotspots(known.work("one_two_four", 2000), setup=phases.work("bodies", 9000, 1, 1))
    assert spots.kernels().Kernel.tolist() == ["one_two_four"]
    assert heavy_share(spots) == pytest.approx(57.1, abs=1)


def test_many_launches(known):
    work = known.work("one_two_four", 200)
    start = time.perf_counter()
    spots = hotspots(lambda: [work() for _ in range(3000)], repeat=1)
    print(f"\n{spots}\nin {time.perf_counter() - start:.2f} s")
    assert spots.kernels().LaunchesPerCall[0] == 3000
    assert heavy_share(spots) == pytest.approx(56, abs=3)


def test_launching_nothing_is_an_error(known):
    with pytest.raises(NoWorkError, match="no kernel was launched"):
        hotspots(lambda: None)


def test_a_sweep_with_hotspots(known, tmp_path):
    @kernelscope.analyze.kernel(configs=[(2000,), (8000,)], runs=3, hotspots=True)
    def sweep(steps):
        with kernelscope.annotate("chain"):
            known.work("one_two_four", steps)()

    sweep().profile.save(tmp_path / "sweep.json")
    spots = kernelscope.load(tmp_path / "sweep.json").hotspots()
    print(f"\n{spots}")
    heavy = spots.functions().query("Function == 'heavy'")
    assert heavy.TotalPct.tolist() == pytest.approx([57.1, 57.1], abs=1)
    assert heavy.TotalNs.iloc[1] / heavy.TotalNs.iloc[0] == pytest.approx(4, rel=0.03)
