"""How launch__* and device__attribute_* reach a profile. tests/gpu compares them with ncu's."""

import math
from pathlib import Path

import pytest

import kernelscope
from doubles import Kernel

NOT_SUPPORTED = 801
CUBINS = Path(__file__).parents[1] / "data/cubins"
BARRIERS = ["launch__barrier_count", "launch__occupancy_limit_barriers"]


def measure(work, metrics):
    @kernelscope.analyze.kernel(metrics=metrics, verbosity=kernelscope.VerbosityLevel.SILENT)
    def body():
        with kernelscope.annotate("work"):
            work()

    return body().samples().iloc[0]


def test_they_need_no_counter_permission(gpu):
    gpu.fail("cuptiProfilerInitialize", 35)
    expected = {
        "launch__grid_size": 4224,
        "launch__thread_count": 4224 * 128,
        "launch__waves_per_multiprocessor": 2,
        "launch__occupancy_limit_warps": 16,
        "launch__sm_count": 132,
        "sm__maximum_warps_per_active_cycle_pct": 100,
        "device__attribute_compute_capability_major": 9,
        "device__attribute_max_warps_per_multiprocessor": 64,
        "gpu__time_duration.sum": 5000,
    }
    row = measure(lambda: gpu.launch("k", 5000, grid=4224, block=128), list(expected))
    assert dict(row[list(expected)]) == expected


def test_a_figure_that_the_driver_withholds_is_absent_with_the_reason(gpu):
    gpu.fail("cuOccupancyMaxActiveBlocksPerMultiprocessor", NOT_SUPPORTED)
    metrics = ["launch__waves_per_multiprocessor", "launch__grid_size"]
    with pytest.warns(RuntimeWarning, match="launch__waves_per.*the driver did not answer"):
        row = measure(lambda: gpu.launch("k", 1000, grid=3), metrics)
    assert math.isnan(row[metrics[0]])
    assert row[metrics[1]] == 3


def test_a_graphs_kernel_has_its_shape_but_no_occupancy(gpu):
    metrics = ["launch__occupancy_limit_warps", "launch__waves_per_multiprocessor"]
    with pytest.warns(RuntimeWarning, match="a graph's launch"):
        row = measure(lambda: gpu.launch_graph(Kernel("k", 1000, block=256)), metrics)
    assert row[metrics[0]] == 8
    assert math.isnan(row[metrics[1]])


@pytest.mark.parametrize("cubin", ["barriers.cubin", "barriers.cuda12.cubin"])
@pytest.mark.parametrize(("kernel", "expected"), [("none", [0, 32]), ("three", [3, 21])])
@pytest.mark.parametrize("counters", [[], ["dram__bytes_read.sum"], ["speed_of_light"]])
def test_barriers_come_from_the_cubin(gpu, cubin, kernel, expected, counters):
    behaviour = {"cubin": CUBINS / cubin}
    row = measure(lambda: gpu.launch(kernel, counters=behaviour), [*BARRIERS, *counters])
    assert list(row[BARRIERS]) == expected


def test_barriers_are_absent_without_the_kernels_cubin(gpu):
    with pytest.warns(RuntimeWarning, match="did not show the kernel's cubin"):
        row = measure(
            lambda: gpu.launch("other", counters={"cubin": CUBINS / "barriers.cubin"}), BARRIERS
        )
    assert row[BARRIERS].isna().all()
