"""CUDA graphs: time per kernel, and anything else right or refused."""

import importlib.util

import pytest

import kernelscope
from gpu.hard_cases import program
from gpu.hard_cases.support import (
    BLOCKS,
    TIME,
    assert_passes_alone,
    assert_spun,
    assert_timing_works,
    loaded_cupti,
    sweep,
)
from kernelscope.exceptions import ProfilerException, UnsupportedError


def two_spins(stream):
    program.spin(10_000, blocks=3, stream=stream)
    program.spin(30_000, blocks=5, stream=stream)


def time_a_graph_made_before_attaching():
    graph = program.capture(two_spins)
    graph()
    for _ in range(2):
        first, second = kernelscope.bench(graph).kernels
        assert (first.grid, first.per_call, second.grid, second.per_call) == ("3", 1, "5", 1)
        assert_spun(first.median_ns, 10_000)
        assert_spun(second.median_ns, 30_000)
        kernelscope.detach()


def test_a_graph_made_before_we_attached():
    assert_passes_alone(time_a_graph_made_before_attaching)


NODES = {
    "K": lambda: program.spin(20_000, stream=1),
    "S": lambda: program.memset(1 << 16, 1),
    "s": lambda: program.memset(3, 1),
    "C": lambda: program.copy(1 << 16, 1),
    "c": lambda: program.copy(7, 1),
    "-": program.capture_silent_nodes,
    "L": lambda: program.capture_loop(5, 20_000),
}
SHAPES = [
    "SKSK",
    "KsCcK",
    "-K-K-",
    "KS-CK",
    "L",
    "KL",
    "LK",
    "KKLKK",
    "SL",
    "KL-LK",
    "KSLCK",
    "KCL",
]


def time_each_shape(may_refuse):
    graphs = {
        shape: program.capture(lambda _, shape=shape: [NODES[node]() for node in shape])
        for shape in SHAPES
    }
    for shape, graph in graphs.items():
        kernels = shape.count("K") + 5 * shape.count("L")
        try:
            result, times = kernelscope.bench(graph, max_runs=10), sweep(graph, runs=2)[TIME]
        except UnsupportedError as refusal:
            print(f"{shape}: refused")
            assert may_refuse and "L" in shape and "graph" in str(refusal), shape
        else:
            print(f"{shape}: {result.median_ns:.0f} ns")
            is_doubted = any(warning.startswith("graph") for warning in result.warnings)
            assert is_doubted == (may_refuse and "-" in shape), result
            assert len(times) == 2 * kernels, result
            assert sum(each.per_call for each in result.copies) == sum(map(shape.count, "SsCc"))
            assert_spun(result.median_ns, 20_000 * kernels, kernels=2 * kernels)


def time_shapes_made_before_attaching():
    time_each_shape(may_refuse=True)


def test_each_shape_of_graph_made_before_we_attached_is_right_or_refused():
    assert_passes_alone(time_shapes_made_before_attaching)


def time_a_loop_made_after_another_profiler_detached():
    assert_timing_works()
    loaded_cupti().cuptiFinalize()
    graph = program.capture(lambda _: [NODES[node]() for node in "KL"])
    with pytest.raises(UnsupportedError, match="one lap"):
        kernelscope.bench(graph)


def test_a_loop_made_after_another_profiler_detached_is_refused():
    assert_passes_alone(time_a_loop_made_after_another_profiler_detached)


def test_hotspots_count_every_lap_of_a_loop():
    assert_timing_works()
    graph = program.capture(lambda _: [NODES[node]() for node in "KL"])
    kernels = kernelscope.hotspots(graph).kernels()
    assert dict(zip(kernels.Kernel, kernels.LaunchesPerCall, strict=True)) == {"lap": 5, "spin": 1}


def test_each_shape_of_graph_made_afterwards_is_right():
    assert_timing_works()
    time_each_shape(may_refuse=False)


@pytest.mark.parametrize("cache_control", ["all", "region"])
def test_a_graph_gets_one_eviction(cache_control):
    graph = program.capture(lambda stream: [program.walk(stream), program.walk(stream)])
    times = sweep(graph, runs=9, cache_control=cache_control)[TIME]
    cold, warm = times[0::2].median(), times[1::2].median()
    print(f"the same walk twice in a graph: {cold:.0f} ns, then {warm:.0f} ns")
    assert cold > 1.4 * warm


def test_graphs_outside_the_annotation_are_left_out():
    inside = program.capture(two_spins)
    outside = program.capture(lambda stream: program.spin(200_000, stream=stream))

    def work():
        outside()
        with kernelscope.annotate("inside"):
            inside()
        outside()

    samples = sweep(work, annotated=False, runs=5)
    assert list(samples["Run"]) == sorted([*range(5)] * 2)
    assert samples[TIME].max() < 100_000


def test_a_graphs_memset_is_listed_beside_its_kernel():
    graph = program.capture(lambda at: [program.memset(1 << 20, at), program.spin(9000, stream=at)])
    result = kernelscope.bench(graph)
    print(result)
    assert_spun(next(each for each in result.kernels if each.name == "spin").median_ns, 9000)
    # The driver may run a memset node as a kernel of its own.
    assert len(result.kernels) + len(result.copies) == 2


@pytest.mark.parametrize("replay_mode", ["kernel", "range", "function"])
def test_a_graphs_counters_are_right_or_refused(replay_mode):
    graph = program.capture(two_spins)
    try:
        blocks = sweep(graph, metrics=[BLOCKS], replay_mode=replay_mode, runs=2)[BLOCKS]
    except UnsupportedError as refusal:
        print(refusal)
        assert "graph" in str(refusal)
    else:
        assert list(blocks) == ([8, 8] if replay_mode == "range" else [3, 5, 3, 5])
    assert_timing_works()


@pytest.mark.parametrize("metric", [TIME, BLOCKS])
@pytest.mark.parametrize("cache_control", ["all", "region"])
def test_an_annotation_during_capture_leaves_the_capture_whole(metric, cache_control):
    graphs = []

    def annotated(stream):
        with kernelscope.annotate("captured"):
            two_spins(stream)

    def work():
        with kernelscope.annotate("real"):
            program.spin(5000)
        graphs.append(program.capture(annotated))

    samples = sweep(work, annotated=False, runs=2, metrics=[metric], cache_control=cache_control)
    assert list(samples["Annotation"]) == ["real", "real"]
    assert_spun(kernelscope.bench(graphs[-1]).median_ns, 40_000, kernels=2)


def test_bench_during_capture_is_refused_and_leaves_the_capture_whole():
    def work(stream):
        def captured():
            program.spin(1000, stream=stream)
            program.memset(64, stream)

        with pytest.raises(ProfilerException, match="captur"):
            kernelscope.bench(captured)

    program.capture(work)()
    program.synchronize()


def time_a_compiled_function():
    import torch

    def step(x):
        return (x.sin() @ x).relu()

    x = torch.randn(512, 512, device="cuda")
    compiled = torch.compile(step, mode="reduce-overhead")
    result, eager = kernelscope.bench(lambda: compiled(x)), kernelscope.bench(lambda: step(x))
    print(result, eager, sep="\n")
    assert not any(warning.startswith("varying-work") for warning in result.warnings)
    assert sum("triton" in kernel.name for kernel in result.kernels) == 2
    ours, theirs = (next(k for k in each.kernels if "gemm" in k.name) for each in (result, eager))
    assert ours.median_ns == pytest.approx(theirs.median_ns, rel=0.15)
    assert len(sweep(lambda: compiled(x), runs=3)) == 3 * sum(k.per_call for k in result.kernels)
    torch.testing.assert_close(compiled(x), step(x), rtol=1e-3, atol=1e-3)


def test_torch_compile_with_cuda_graphs():
    pytest.importorskip("triton")
    assert_passes_alone(time_a_compiled_function)


def time_a_jax_function():
    import jax

    def step(x):
        for _ in range(8):
            x = jax.nn.softmax(x @ x)
        return x

    x, compiled = jax.numpy.ones((256, 256)), jax.jit(step)
    result = kernelscope.bench(lambda: compiled(x).block_until_ready())
    print(result)
    assert sum(kernel.per_call for kernel in result.kernels) >= 16


def test_the_graphs_that_jax_makes_are_not_refused(monkeypatch):
    if not importlib.util.find_spec("jax"):
        pytest.skip("needs JAX")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    assert_passes_alone(time_a_jax_function)
