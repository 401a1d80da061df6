"""CUDA graphs that were instantiated before CUPTI attached, on the doubles."""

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
