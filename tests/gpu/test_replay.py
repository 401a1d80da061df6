"""Counters that need several passes, in each mode of replay."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec

import pytest

import kernelscope
from gpu.measuring import (
    DRAM_READ,
    INSTRUCTIONS,
    MANY_PASSES,
    MIB,
    ONE_PASS,
    TIME,
    samples_of,
    sweep,
)
from kernelscope.exceptions import UnsupportedError

SIZE = 8 * MIB
TWO_PASSES = [TIME, "smsp__sass_inst_executed_op_global_ld.sum"]
WARPS = SIZE // 4 // 32


def increment_three_times(kernels, data, **options):
    def body():
        with kernelscope.annotate("in place"):
            kernels.increment(data, SIZE)

    results = sweep(body, runs=3, metrics=MANY_PASSES, **options)
    samples = results.samples()
    print(f"{results.tables.setting('passes')} passes read {samples[DRAM_READ].tolist()} of {SIZE}")
    assert samples[MANY_PASSES].notna().all(axis=None)
    assert samples[DRAM_READ].to_numpy() == pytest.approx([SIZE] * 3, rel=0.02)
    return int(results.tables.setting("passes"))


def test_kernel_replay_applies_a_kernel_once_a_run(kernels):
    with kernels.zeros(SIZE) as data:
        assert increment_three_times(kernels, data) > 1
        assert kernels.int_at(data) == kernels.int_at(data + SIZE - 4) == 3


def test_a_batch_that_starts_the_profiler_finds_l2_cold_from_its_first_launch(kernels):
    with kernels.zeros(SIZE) as data:
        work = partial(kernels.increment, data, SIZE)
        read = samples_of(work, runs=3, warmup=1, metrics=MANY_PASSES)[DRAM_READ]
    assert read.tolist() == pytest.approx([SIZE] * 3, rel=0.002)


@pytest.mark.parametrize("mode", ["function", "range"])
def test_the_other_modes_apply_it_once_a_pass(kernels, mode):
    with kernels.zeros(SIZE) as data:
        passes = increment_three_times(kernels, data, replay_mode=mode)
        assert kernels.int_at(data) == 3 * passes


def test_every_pass_of_kernel_replay_fetches_the_code_as_a_first_launch_does(kernels):
    """The first counter also sees a launch's arguments. The second takes two passes by itself."""
    from_l2, code = "lts__t_sectors_srcunit_gcc.sum", "gcc__xbar2gcc_sectors.sum"
    with kernels.zeros(SIZE) as data:
        work = partial(kernels.increment, data, SIZE)
        first, later = samples_of(work, runs=2, metrics=[from_l2])[from_l2]
        replayed = samples_of(work, runs=2, metrics=[*MANY_PASSES, from_l2, code])
    print(f"one pass: {first}, {later}; replayed: {replayed[[from_l2, code]].to_dict('list')}")
    assert later < first
    assert replayed[from_l2].tolist() == pytest.approx([first] * 2, rel=0.1)
    assert replayed[code].tolist() == pytest.approx([first - later] * 2, rel=0.1)


def count_after_replay(kernels, data):
    samples = samples_of(lambda: kernels.increment(data, SIZE), runs=2, metrics=TWO_PASSES)
    assert samples[TWO_PASSES[1]].tolist() == [WARPS] * 2
    return kernels.int_at(data), kernels.int_at(data + SIZE - 4)


def test_pinned_memory_is_restored(kernels):
    with kernels.zeros(SIZE, "cuMemAllocHost_v2", free="cuMemFreeHost") as data:
        assert count_after_replay(kernels, data) == (2, 2)


def test_managed_memory_is_restored(kernels):
    with kernels.zeros(SIZE, "cuMemAllocManaged", 1) as data:
        assert count_after_replay(kernels, data) == (2, 2)


def test_pooled_memory_is_restored(kernels):
    with kernels.zeros(SIZE, "cuMemAllocAsync", None) as data:
        assert count_after_replay(kernels, data) == (2, 2)


@pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")
def test_mapped_memory_is_restored():
    program = f"""
import torch
from gpu.measuring import samples_of
x = torch.zeros(2**24, device="cuda")
samples_of(lambda: x.add_(1), runs=2, metrics={TWO_PASSES})
print(x.unique().tolist())
"""
    environment = os.environ | {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.strip() == "[2.0]"


def test_a_modules_variables_are_restored(kernels):
    with kernels.zeros(4) as copy:
        samples_of(lambda: kernels.launch("count_calls", copy), runs=2, metrics=TWO_PASSES)
        assert kernels.int_at(copy) == 2


def test_state_that_does_not_fit_on_the_gpu_goes_to_the_host(kernels):
    with ExitStack() as allocations:
        first = allocations.enter_context(kernels.zeros(SIZE))
        free, total = kernels.memory()
        for _ in range((free - total // 2) // (512 * MIB) + 2):
            allocations.enter_context(kernels.zeros(512 * MIB))
        last = allocations.enter_context(kernels.zeros(SIZE))
        assert kernels.memory()[0] < total / 2
        # The first launch is replayed at once, and the others in a batch.
        samples_of(
            lambda: [kernels.increment(data, SIZE) for data in (last, first, last)],
            metrics=TWO_PASSES,
        )
        for data, launches in ((first, 1), (last, 2)):
            assert kernels.int_at(data) == kernels.int_at(data + SIZE - 4) == launches


@pytest.mark.parametrize("mode", ["kernel", "function"])
@pytest.mark.parametrize("metrics", [[TIME, INSTRUCTIONS], TWO_PASSES])
def test_each_launch_gets_its_own_values_among_strays(kernels, mode, metrics):
    """The first call has extra strays, and the last config more than a pass holds."""
    extra_strays = iter([5])

    def body(strays):
        for name, size in (("small", MIB), ("large", SIZE)):
            with kernelscope.annotate(name):
                kernels.increment(data, size)
            for _ in range(strays + next(extra_strays, 0)):
                kernels.spin(0)

    with kernels.zeros(SIZE) as data:
        samples = sweep(
            body, configs=[0, 3, 100], runs=12, metrics=metrics, replay_mode=mode
        ).samples()
    values = samples.groupby("Annotation")[metrics[1]].unique()
    assert len(samples) == 72
    assert values["large"].tolist() == [8 * value for value in values["small"]]
    assert len(values["small"]) == 1


@pytest.mark.parametrize("mode", ["kernel", "function"])
def test_a_launch_that_the_driver_rejects_takes_no_ones_values(kernels, mode):
    with kernels.zeros(SIZE) as data:

        def work():
            assert kernels.try_launch("spin", 0, threads=4096) != 0
            kernels.increment(data, SIZE)

        samples = samples_of(work, runs=2, metrics=TWO_PASSES, replay_mode=mode)
    assert samples[TWO_PASSES[1]].tolist() == [WARPS] * 2


def test_passes_that_launch_different_kernels_are_an_error(kernels):
    with kernels.zeros(SIZE) as data:
        sizes = iter([SIZE, MIB])
        with pytest.raises(UnsupportedError, match="different kernels"):
            samples_of(
                lambda: kernels.increment(data, next(sizes)),
                metrics=MANY_PASSES,
                replay_mode="function",
            )
        increment_three_times(kernels, data)


@pytest.mark.parametrize("metrics", [ONE_PASS, MANY_PASSES])
def test_a_range_sums_concurrent_kernels_after_one_eviction(kernels, metrics):
    side = kernels.stream()
    with kernels.zeros(2 * SIZE) as data:

        def work():
            kernels.spin(2_000_000, side)
            kernels.spin(2_000_000)
            for address in (data, data + SIZE, data):
                kernels.read_all(address, SIZE // 2)

        samples = samples_of(work, runs=2, metrics=metrics, replay_mode="range")
    print(samples[[TIME, DRAM_READ]].to_numpy().tolist())
    assert samples["Kernel"].tolist() == ["range"] * 2
    assert samples[TIME].between(2_000_000, 3_500_000).all()
    assert samples[DRAM_READ].to_numpy() == pytest.approx(SIZE, rel=0.1)


@pytest.mark.parametrize("mode", ["kernel", "function"])
def test_counters_that_cupti_will_not_schedule_together(kernels, mode):
    metrics = [DRAM_READ, "pcie__read_bytes.sum"]
    with kernels.zeros(SIZE) as data:
        samples = samples_of(
            lambda: kernels.read_all(data, SIZE), runs=2, metrics=metrics, replay_mode=mode
        )
    assert samples[DRAM_READ].to_numpy() == pytest.approx(SIZE, rel=0.02)
    assert samples[metrics[1]].between(0, MIB).all()
