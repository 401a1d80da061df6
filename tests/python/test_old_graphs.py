"""CUDA graphs that were instantiated before CUPTI attached, on the doubles."""

import pytest

import kernelscope
from doubles import Kernel


def bench_graph(gpu, *names):
    nodes = [Kernel(name, 1000) for name in names]
    return kernelscope.bench(lambda: gpu.launch_graph(*nodes), max_runs=8)


def is_doubted(result):
    return any(warning.startswith("graph: ") for warning in result.warnings)


def test_hidden_nodes_are_doubted_only_in_a_graph_that_is_older_than_cupti(gpu):
    kernelscope.detach()
    assert is_doubted(bench_graph(gpu, "first", "-", "last"))
    assert not is_doubted(bench_graph(gpu, "first", "last"))
    gpu.set(graph=2)
    assert not is_doubted(bench_graph(gpu, "first", "-", "last"))
    kernelscope.detach()
    assert is_doubted(bench_graph(gpu, "first", "-", "last"))


def test_the_drivers_own_kernels_are_copies_and_memsets(gpu):
    result = bench_graph(gpu, "memset32", "memcpy_post", "memcpy_kernel")
    assert [kernel.name for kernel in result.kernels] == ["memcpy_kernel"]
    assert [copy.kind for copy in result.copies] == ["memset", "copy"]
    assert "(memset)" in str(result)


@pytest.mark.parametrize("measure", [kernelscope.do_bench, kernelscope.hotspots])
def test_the_doubt_reaches_callers_who_get_no_list_of_warnings(gpu, measure):
    kernelscope.detach()
    nodes = [Kernel(name, 1_000_000, grid=132) for name in ("first", "-", "last")]
    with pytest.warns(RuntimeWarning, match="only its last lap"):
        measure(lambda: gpu.launch_graph(*nodes))


def test_laps_that_sampling_hides_are_counted_from_the_timed_calls(gpu):
    def loop():
        laps = 1 if gpu.calls("cuptiPCSamplingEnable") else 10
        gpu.launch_graph(Kernel("head", 2_000_000), *[Kernel("body", 1_000_000)] * laps)

    kernels = kernelscope.hotspots(loop).kernels()
    assert kernels[["Kernel", "LaunchesPerCall", "DurationNs"]].values.tolist() == [
        ["body", 10, 1_000_000],
        ["head", 1, 2_000_000],
    ]
