"""Counters sampled over time, against kernels whose answers are known."""

import re
import subprocess
import sys
from ctypes import byref, c_int
from pathlib import Path

import pytest

import kernelscope
from gpu.kernels import THREADS
from gpu.measuring import DRAM_READ, MIB, TIME, samples_of, sweep

SIZES = [512 * MIB, 1024 * MIB, 400 * MIB, 768 * MIB]
BLOCKS = "sm__ctas_launched.sum"
INSTRUCTIONS = "sm__inst_executed.sum"
SM_COUNT, MOST_THREADS_OF_AN_SM = 16, 39
OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"


@pytest.fixture(scope="module")
def data(kernels):
    with kernels.zeros(sum(SIZES)) as address:
        yield address


def read(kernels, address, size, stream=None):
    kernels.launch(
        "read_all", address, blocks=size // 16 // THREADS, threads=THREADS, stream=stream
    )


def graph_of_reads(kernels, address, sizes):
    def launch(stream):
        for at, size in enumerate(sizes):
            read(kernels, address + sum(sizes[:at]), size, stream)

    return kernels.capture(launch)


def sampled(work, metrics, **options):
    def body():
        with kernelscope.annotate("work"):
            work()

    options = {"combine_kernel_metrics": lambda x, y: x + y, **options}
    return sweep(body, replay_mode="sampled", metrics=metrics, **options)


def series_of_calls(work, calls, metrics):
    options = {
        "cache_control": "none",
        "combine_kernel_metrics": max,
        "sample_interval_ns": 200_000,
    }
    return sampled(lambda: [work() for _ in range(calls)], metrics, **options).series()


def test_a_graphs_kernels_have_their_bytes_and_their_usual_times(kernels, data):
    graph = graph_of_reads(kernels, data, SIZES)
    usual = samples_of(graph, runs=3, warmup=1)[TIME].to_numpy().reshape(3, -1)
    profile = sampled(graph, ["sampled"], runs=3, warmup=1)
    samples = profile.samples()
    assert samples[DRAM_READ].tolist() == pytest.approx(SIZES * 3, rel=0.02)
    times = samples[TIME].to_numpy().reshape(3, -1)
    assert times.min(axis=0) == pytest.approx(usual.min(axis=0), rel=0.01)
    errors = profile.sampled_totals().query("Metric == @DRAM_READ").Error
    assert (errors.to_numpy() < 0.05 * samples[DRAM_READ].to_numpy()).all()
    assert profile.series().Value.notna().all()


def test_evictions_stay_out_of_short_kernels(kernels, data):
    def work():
        for _ in range(20):
            read(kernels, data, 8 * MIB)

    samples = sampled(work, [DRAM_READ], warmup=1).samples()
    assert samples[DRAM_READ].tolist() == pytest.approx([8 * MIB] * 20, rel=0.02)


@pytest.mark.filterwarnings("ignore:Some values of")
def test_short_kernels_of_a_graph_add_up_in_groups(kernels, data):
    profile = sampled(graph_of_reads(kernels, data, [4 * MIB] * 100), [DRAM_READ], warmup=1)
    groups = profile.sampled_totals()
    assert groups.Launches.sum() == 100 > len(groups)
    assert (abs(groups.Value - groups.Launches * 4 * MIB) <= groups.Error).all()
    assert profile.to_dataframe().AvgValue[0] == pytest.approx(400 * MIB, rel=0.01)


def test_several_passes_agree_with_counting_each_kernel(kernels, data):
    """But for the few instructions that CUPTI adds to each warp, to time the kernel."""
    alike = [DRAM_READ, BLOCKS, OCCUPANCY, "sm__pipe_fma_cycles_active.sum"]
    issue = "sm__issue_active.avg.pct_of_peak_sustained_elapsed"
    metrics = [*alike, INSTRUCTIONS, issue, "sm__pipe_alu_cycles_active.sum"]
    profile = sampled(lambda: read(kernels, data, SIZES[1]), metrics, warmup=1)
    counted = samples_of(
        lambda: read(kernels, data, SIZES[1]), metrics=metrics, replay_mode="function"
    )
    found, expected = profile.samples().iloc[0], counted.iloc[0]
    assert int(profile.tables.setting("passes")) > 1
    assert found[alike].to_dict() == pytest.approx(expected[alike].to_dict(), rel=0.03)
    warps = SIZES[1] // 16 // 32
    assert (found[INSTRUCTIONS] - expected[INSTRUCTIONS]) / warps == pytest.approx(8, abs=0.01)


@pytest.mark.filterwarnings("ignore:Some values of")
def test_a_long_region_is_read_as_it_runs_and_nothing_is_lost(kernels, data):
    """Its image is cleared twice under full load."""
    graph, calls = graph_of_reads(kernels, data, [sum(SIZES)]), 1100
    instructions = "sm__inst_executed_realtime.sum"
    series = series_of_calls(graph, calls, ["sampled"])
    each = sampled(graph, [instructions], cache_control="none").sampled_totals().Value[0]
    sums = series.groupby("Metric").Value.sum()
    assert series.Value.notna().all()
    assert sums[DRAM_READ] == pytest.approx(calls * sum(SIZES), rel=0.02)
    assert sums[instructions] == pytest.approx(calls * each, rel=2e-5)


@pytest.mark.filterwarnings("ignore:Some values of", "ignore:The samples of")
def test_clearing_the_image_makes_no_sample_too_small(kernels, data):
    """These counters leave samples incomplete. A cut one would have too few cycles."""
    graph, cycles = graph_of_reads(kernels, data, [sum(SIZES)]), "sm__cycles_elapsed.avg"
    series = series_of_calls(graph, 1100, [cycles, INSTRUCTIONS, "sm__warps_active.avg"])
    clock = series[series.Metric == cycles].eval("Value / DurationNs")
    assert len(clock) > 3072 and clock.isna().sum() <= 2
    assert clock.min() > 0.6 * clock.median()


def test_a_first_call_that_is_too_long_is_made_again(kernels):
    with pytest.warns(match="called again"):
        profile = sampled(lambda: kernels.spin(100_000_000), [BLOCKS])
    assert profile.samples()[BLOCKS].tolist() == [1]


@pytest.mark.filterwarnings("ignore:Some values of")
def test_lost_samples_are_a_gap(kernels):
    with pytest.warns(match="samples of 1 launches were lost"):
        profile = sampled(lambda: kernels.spin(100_000_000), [BLOCKS], sample_interval_ns=2000)
    assert profile.samples()[BLOCKS].isna().all() and profile.series().Value.isna().any()


def test_explain_measures_a_tail(kernels):
    """The second wave has a quarter of the blocks, and takes as long as the first."""
    per_sm, threads = c_int(), 1024
    kernels.call("cuDeviceGetAttribute", byref(per_sm), MOST_THREADS_OF_AN_SM, 0)
    sms = c_int()
    kernels.call("cuDeviceGetAttribute", byref(sms), SM_COUNT, 0)
    blocks = per_sm.value // threads * sms.value * 5 // 4
    explained = kernelscope.explain(
        lambda: kernels.launch("spin", 300_000, blocks=blocks, threads=threads)
    )
    print(explained)
    found = re.search(
        r"For the last (\d+)% of its time, it averages (\d+)%", " ".join(str(explained).split())
    )
    assert [int(part) for part in found.groups()] == pytest.approx([50, 25], abs=3)


def test_a_run_samples_an_unedited_program(tmp_path):
    path, program = tmp_path / "p.json", Path(__file__).with_name("versions") / "program.py"
    command = [sys.executable, "-m", "kernelscope", "run", "-o", path, "--sampled"]
    subprocess.run([*command, "--metrics", BLOCKS, "--", sys.executable, program], check=True)
    profile = kernelscope.load(path)
    assert (
        profile.series().Value.sum() == 640 == pytest.approx(profile.sampled_totals().Value.sum())
    )
