"""Counters sampled over time, in sweeps. tests/c/test_sampled_totals.c has a real GPU's samples."""

import json
import time

import numpy as np
import pytest

import kernelscope
import nsight
from doubles import Kernel
from kernelscope.exceptions import UnknownMetricError, UnsupportedError
from kernelscope.files.trace import trace_pieces
from sweeping import GRID, TIME, kernel, rows

READ = "dram__bytes_read.sum"
ACTIVE = "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"
TWO_PASSES = [f"sm__pipe_{pipe}_cycles_active.avg" for pipe in ("tensor", "fma", "alu")]
GROUPED = pytest.mark.filterwarnings("ignore:Some values of .* only its group")


def reader(name, duration_ns, size, **members):
    return Kernel(name, duration_ns, counters={READ: size, ACTIVE: 80}, **members)


def sample(work, metrics=(TIME, READ), **options):
    calls = []
    options = {"combine_kernel_metrics": lambda x, y: x + y, "cache_control": "none", **options}

    @kernel(replay_mode="sampled", metrics=metrics, **options)
    def body():
        calls.append(None)
        with nsight.annotate("work"):
            work()

    return body(), len(calls)


def test_the_set_prints_in_sections_and_a_few_metrics_as_a_list(gpu):
    def text(metrics):
        return str(sample(lambda: gpu.launch_graph(reader("a", 200_000, 3 << 20)), metrics)[0])

    grouped = text(["sampled"])
    assert " 3 MiB\n" in grouped and "200.0 us" in grouped
    assert "__" not in grouped
    assert READ in text([TIME, READ])


def test_a_graphs_kernels_get_their_own_totals_in_one_call(gpu):
    nodes = [reader("a", 200_000, 6e8), reader("b", 100_000, 0), reader("c", 300_000, 3e8)]
    profile, calls = sample(lambda: gpu.launch_graph(*nodes), [TIME, READ, ACTIVE, GRID])
    samples = profile.samples()
    assert calls == 1 and gpu.history() == ["a", "b", "c"]
    assert rows(samples, "Kernel", TIME, GRID) == [("a", 2e5, 1), ("b", 1e5, 1), ("c", 3e5, 1)]
    assert samples[READ].tolist() == pytest.approx([6e8, 0, 3e8], rel=1e-4, abs=1)
    assert samples[ACTIVE].tolist() == pytest.approx([80] * 3, rel=1e-4)
    totals = profile.sampled_totals().query("Metric == @READ")
    assert totals.Value.tolist() == samples[READ].tolist()
    assert rows(totals, "Kernel", "Launches", "Reason") == [(name, 1, "") for name in "abc"]
    assert (totals.Error <= 6e8 / 100).all()
    assert profile.tables.setting("timer") == "activity"


def test_the_series_lies_under_its_kernel_and_adds_up_to_it(gpu, tmp_path):
    profile, _ = sample(lambda: gpu.launch("k", 100_000, counters={READ: 1e8}))
    profile.save(tmp_path / "p.json")
    series = kernelscope.load(tmp_path / "p.json").series()
    assert list(series)[:4] == ["StartNs", "DurationNs", "Metric", "Value"]
    assert set(rows(series, "Metric", "DurationNs", "Annotation")) == {(READ, 2000, "work")}
    assert series.Value.sum() == pytest.approx(1e8)
    busy = series[series.Value > 0].StartNs - profile.samples().StartNs[0]
    assert -2000 < busy.min() <= 0 and 98_000 <= busy.max() < 100_000


@pytest.mark.parametrize("cache_control", ["all", "region"])
def test_evictions_stay_out_of_the_counts(gpu, cache_control):
    def work():
        for size in (1000, 2000, 3000):
            gpu.launch("k", 300_000, counters={READ: size})

    profile, _ = sample(work, cache_control=cache_control)
    assert profile.samples()[READ].tolist() == pytest.approx([1000, 2000, 3000], rel=1e-4)


@GROUPED
def test_short_kernels_have_only_their_groups_value_which_a_combiner_takes(gpu):
    long = reader("long", 200_000, 1e6)
    nodes = [long, *[reader("short", 1700, 100)] * 40, long]
    with pytest.warns(match="too short to tell from its neighbours"):
        profile, _ = sample(lambda: gpu.launch_graph(*nodes))
    assert profile.samples()[READ].isna().tolist() == [False] + [True] * 40 + [False]
    groups = profile.sampled_totals()[1:-1]
    assert groups.Launches.sum() == 40 and 3 < len(groups) < 20
    assert (abs(groups.Value - 100 * groups.Launches) <= groups.Error).all()
    values = profile.to_dataframe().set_index("Metric").AvgValue
    assert values.to_dict() == pytest.approx({TIME: 468_000, READ: 2_004_000})


@GROUPED
@pytest.mark.filterwarnings("ignore:Some values of")
def test_a_group_gives_no_value_to_a_combiner_that_does_not_add(gpu):
    nodes = [reader("short", 1700, 100)] * 40
    profile, _ = sample(lambda: gpu.launch_graph(*nodes), combine_kernel_metrics=max)
    values = profile.to_dataframe().set_index("Metric").AvgValue
    assert values.isna().to_dict() == {TIME: False, READ: True}


@GROUPED
@pytest.mark.filterwarnings("ignore:Kernels of 'work' overlap")
def test_kernels_that_overlap_are_one_group(gpu):
    def work():
        gpu.launch("a", 9_000_000, counters={READ: 3e6}, stream=1)
        gpu.launch("b", 9_000_000, counters={READ: 4e6}, stream=2)

    profile, _ = sample(work, sample_interval_ns=50_000)
    assert profile.samples()[READ].isna().all()
    [group] = profile.sampled_totals().itertuples()
    assert (group.Kernel, group.Launches, group.Value) == ("a|b", 2, pytest.approx(7e6))
    assert "overlapped other work" in group.Reason


@GROUPED
@pytest.mark.parametrize("other", ["copy", "ignored"])
def test_a_group_with_unmeasured_work_gives_its_region_no_value(gpu, other):
    def work():
        gpu.launch("a", 9_000_000, stream=1)
        if other == "copy":
            gpu.copy(1 << 20, 1_000_000, stream=2)
        else:
            gpu.launch("ignored", 1_000_000, stream=2)

    profile, _ = sample(work, [READ], ignore_kernel_list="ignored", sample_interval_ns=50_000)
    assert rows(profile.sampled_totals(), "Kernel", "Others") == [("a", 1)]
    assert profile.to_dataframe().AvgValue.isna().all()


def test_more_passes_call_the_function_again_and_line_up(gpu):
    counters = dict(zip(TWO_PASSES, (1000, 2000, 3000), strict=True))
    nodes = [Kernel(name, 100_000, counters=counters) for name in "ab"]
    passes = kernelscope.metrics.passes([f"pmsampling:{name}" for name in TWO_PASSES])
    profile, calls = sample(lambda: gpu.launch_graph(*nodes), TWO_PASSES, runs=2)
    assert passes > 1 and calls == 2 * passes == 2 * int(profile.tables.setting("passes"))
    samples = profile.samples()
    assert samples[TWO_PASSES].to_numpy() == pytest.approx(
        np.array([[1000, 2000, 3000]] * 4), rel=1e-3
    )
    busy = profile.series().query("Value > 0 and Run == 0").groupby("Metric").StartNs.min()
    assert len(busy) == 3 and (abs(busy - samples.StartNs[0]) <= 2000).all()
    regions = profile.tables["regions"]
    assert regions["end_ns"][0] <= regions["start_ns"][1] <= samples.StartNs[2]


def test_passes_that_launch_other_kernels_are_refused(gpu):
    names = iter("abcdef")
    with pytest.raises(UnsupportedError, match="passes launched different kernels"):
        sample(lambda: gpu.launch(next(names)), TWO_PASSES)


def test_the_interval_follows_the_work(gpu):
    gpu.set(pm_buffer_samples=10**6)
    profile, calls = sample(lambda: gpu.launch("k", 12_000_000), runs=2)
    intervals = profile.series().groupby("Run").DurationNs.median()
    assert calls > 2 or intervals[0] == 2000
    assert intervals[1] == 128_000


def test_a_first_call_that_is_too_long_is_made_again(gpu):
    with pytest.warns(match="so the function was called again"):
        profile, calls = sample(lambda: gpu.launch("k", 60_000_000, counters={READ: 5e9}))
    assert calls == 2
    assert profile.samples()[READ].tolist() == [pytest.approx(5e9)]
    assert profile.series().Value.notna().all()


@pytest.mark.parametrize(("buffer", "kept"), [(18_000, 0), (10**6, 1)])
def test_lost_samples_are_a_gap_and_never_a_smaller_total(gpu, buffer, kept):
    """A full buffer loses everything, and a full image only the end."""
    gpu.set(pm_buffer_samples=buffer)
    nodes = [reader("early", 100_000, 1e6), reader("late", 60_000_000, 5e9)]
    with pytest.warns() as caught:
        profile, calls = sample(lambda: gpu.launch_graph(*nodes), sample_interval_ns=2000)
    assert calls == 1
    assert f"samples of {2 - kept} launches were lost" in str(caught[0].message)
    assert profile.samples()[READ].notna().tolist() == [kept == 1, False]
    gap = profile.series().iloc[-1]
    assert np.isnan(gap.Value) and gap.DurationNs > 20_000_000
    assert "Samples were lost" in "".join(trace_pieces(profile.tables))


def test_a_long_region_is_read_as_it_runs_and_clearing_the_image_loses_nothing(gpu):
    profile, _ = sample(
        lambda: gpu.launch("k", 1_000_000_000, counters={READ: 1e12}), sample_interval_ns=200_000
    )
    assert gpu.calls("cuptiPmSamplingCounterDataImageInitialize") > 2
    assert profile.samples()[READ].tolist() == [pytest.approx(1e12, rel=1e-9)]


@pytest.mark.filterwarnings("ignore:Some values of")
def test_a_sample_that_must_be_cleared_unfinished_is_a_gap(gpu):
    gpu.set(pm_whole_pct=0)
    with pytest.warns(match="samples of 1 launches were lost"):
        profile, _ = sample(lambda: gpu.launch("k", 700_000_000), sample_interval_ns=200_000)
    assert profile.series().query("Value.isna()").DurationNs.tolist() == [200_000]


def test_a_first_kernel_is_kept_although_cuptis_clock_puts_it_before_its_launch(gpu):
    gpu.set(clock_lag_ns=45_000)
    profile, calls = sample(lambda: gpu.launch("k", 1000, counters={READ: 8e6}), runs=20)
    assert calls == 20 and profile.samples()[READ].tolist() == pytest.approx([8e6] * 20, rel=1e-3)


def test_a_pause_of_the_host_between_regions_is_not_sampled(gpu):
    @kernel(replay_mode="sampled", metrics=READ, runs=2, cache_control="none")
    def body():
        time.sleep(0.05)
        with nsight.annotate("work"):
            time.sleep(0.05)
            gpu.launch("k", 10_000)

    assert len(body().series()) < 30


@pytest.mark.filterwarnings("ignore:Some values of")
def test_each_kind_of_metric_has_its_own_kind_of_total(gpu):
    occupancy = "sm__warps_active.avg.pct_of_peak_sustained_active"
    metrics = [f"pmsampling:{READ}", "sm__cycles_active.max", occupancy]
    profile, _ = sample(
        lambda: gpu.launch("k", 400_000, counters={READ: 7, occupancy: 25}), metrics
    )
    totals = profile.sampled_totals().set_index("Metric")
    assert totals.Value.tolist() == pytest.approx([7, np.nan, 25], rel=0.01, nan_ok=True)
    assert "only its series is known" in totals.Reason.iloc[1]
    assert profile.series().Metric.unique().tolist() == metrics


def test_older_gpus_are_sampled_by_their_clock(gpu):
    gpu.set(compute_major=8)
    profile, _ = sample(lambda: gpu.launch("k", 100_000, counters={READ: 1e8}))
    assert profile.samples()[READ].tolist() == [pytest.approx(1e8)]


def test_times_alone_need_no_sampling(gpu):
    profile, _ = sample(lambda: gpu.launch("k", 5000), [TIME])
    assert profile.series().empty and profile.sampled_totals().empty
    assert not gpu.calls("cuptiProfilerInitialize")


def test_what_cannot_be_sampled_is_refused_before_the_function_runs(gpu):
    with pytest.raises(UnknownMetricError, match="can't be sampled over time on this chip"):
        sample(pytest.fail, ["sm__throughput.avg.pct_of_peak_sustained_elapsed"])
    with pytest.raises(UnknownMetricError, match='takes replay_mode="sampled"'):
        kernel(metrics=f"pmsampling:{READ}")(lambda: pytest.fail())()
    with pytest.raises(ValueError, match="from 1000 to 10000000"):
        sample(pytest.fail, sample_interval_ns=10)
    with pytest.raises(ValueError, match="goes with replay_mode='sampled'"):
        kernel(sample_interval_ns=2000)
    gpu.set(pm_buffer_samples=0)
    with pytest.raises(UnsupportedError, match="GPU 0 can't sample its counters over time"):
        sample(pytest.fail)


def test_perfetto_gets_a_track_of_rates_for_each_metric(gpu):
    profile, _ = sample(lambda: gpu.launch_graph(reader("k", 100_000, 1e8)), [READ, ACTIVE])
    events = json.loads("".join(trace_pieces(profile.tables)))["traceEvents"]
    for name, unit, top in (("Read from DRAM", "byte/s", 1e12), ("Active SMs", "%", 80)):
        track = [event for event in events if event["name"] == f"GPU 0: {name}"]
        values = [event["args"][unit] for event in track]
        assert {event["ph"] for event in track} == {"C"}
        assert (values[0], max(values), values[-1]) == (0, pytest.approx(top), 0)


def test_the_catalogue_says_what_can_be_sampled():
    found = kernelscope.metrics.search(
        "^(dram__bytes|sm__throughput|.*:gr__dispatch_count)$", chip="GH100"
    )
    assert rows(found, "Name", "Sampled") == [
        ("dram__bytes", True),
        ("sm__throughput", False),
        ("pmsampling:gr__dispatch_count", True),
    ]
    for chip in ("TU102", "GA100", "AD102", "GH100", "GB100", "GB202"):
        assert kernelscope.metrics.passes("sampled", chip=chip) == 1
    assert len(kernelscope.metrics.expand("sampled", chip="GH100")) == 8


@GROUPED
@pytest.mark.filterwarnings("ignore:.*(overlap|evicted|captur)")
def test_a_capture_and_a_context_that_ends_lose_nothing(gpu):
    def work():
        gpu.begin_capture(1)
        gpu.launch("captured", stream=1)
        gpu.launch("beside", 300_000, counters={READ: 1}, stream=2)
        assert gpu.end_capture(1) == 1
        gpu.synchronize()
        gpu.create_context(0)
        gpu.launch("in_dying_context", 300_000, counters={READ: 2})
        gpu.synchronize()
        gpu.destroy_context()

    profile, _ = sample(work, sample_interval_ns=10_000)
    assert profile.samples()[READ].tolist() == pytest.approx([1, 2])


@pytest.mark.filterwarnings("ignore:Kernels of 'work' overlap")
def test_a_kernel_on_another_gpu_has_no_value_and_a_reason(gpu):
    gpu.set(devices=2)

    def work():
        for device in (1, 0):
            gpu.use_device(device)
            gpu.launch("k", 50_000, counters={READ: 5})

    with pytest.warns(match="annotate each GPU's work apart"):
        profile, _ = sample(work)
    assert profile.samples()[READ].tolist() == pytest.approx([5, np.nan], nan_ok=True)
    assert set(profile.series().Device) == {1}


def test_runs_may_settle_and_workers_bring_their_series(gpu):
    @kernel(configs=[1, 2], runs="auto", replay_mode="sampled", metrics=READ, devices=[0])
    def body(n):
        with nsight.annotate("work"):
            gpu.launch("k", 50_000, counters={READ: n})

    series = body().series()
    sums = series.groupby(["Config", "Run"]).Value.sum().groupby("Config").mean()
    assert sums.tolist() == pytest.approx([1, 2], rel=1e-3)
