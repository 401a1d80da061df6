"""A kernel that faults, a full GPU, and records that don't fit."""

import ctypes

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
from kernelscope.exceptions import LostDataError, ProfilerException

pytestmark = pytest.mark.faults


def measure_a_fault(metric):
    with pytest.raises(ProfilerException, match="illegal memory access") as refusal:
        sweep(program.fault, metrics=[metric])
    print(refusal.value)
    with pytest.raises((ProfilerException, program.CudaError)) as again:
        sweep(lambda: program.spin(1000))
    assert "running" not in str(again.value), "the failed session is still open"


def time_a_fault():
    measure_a_fault(TIME)


def count_a_fault():
    measure_a_fault(BLOCKS)


@pytest.mark.parametrize("step", [time_a_fault, count_a_fault])
def test_a_kernel_that_faults_is_an_error_that_names_the_fault(step):
    assert_passes_alone(step, timeout_s=30)


def fill_the_gpu(spare_bytes):
    spare, blocks = program.allocate(spare_bytes), []
    size = program.free_bytes() - (64 << 20)
    while size >= 1 << 20:
        try:
            blocks.append(program.allocate(size))
        except program.CudaError:
            size //= 2
    program.release(spare)
    return blocks


def measure_on_a_nearly_full_gpu():
    def work():
        program.spin(10_000, blocks=3)

    assert_timing_works()
    blocks = fill_the_gpu(spare_bytes=2 << 20)
    with pytest.raises(ProfilerException, match="memory") as refusal:
        kernelscope.bench(work)
    print(f"with {program.free_bytes() >> 20} MiB free: {refusal.value}")
    for metric in (TIME, BLOCKS):
        try:
            value = sweep(work, runs=5, metrics=[metric], cache_control="none")[metric].median()
        except ProfilerException as error:
            print(error)
            assert "memory" in str(error)
        else:
            print(f"{metric} without eviction: {value}")
            assert value == 3 if metric == BLOCKS else 10_000 <= value <= 11_200
    for block in blocks:
        program.release(block)
    assert_timing_works()


def attach_on_a_nearly_full_gpu():
    program.spin(10_000)
    blocks = fill_the_gpu(spare_bytes=2 << 20)
    with pytest.raises(ProfilerException, match="memory") as refusal:
        assert_timing_works()
    print(refusal.value)
    for block in blocks:
        program.release(block)
    assert_timing_works()


@pytest.mark.parametrize("step", [attach_on_a_nearly_full_gpu, measure_on_a_nearly_full_gpu])
def test_a_nearly_full_gpu(step):
    assert_passes_alone(step, timeout_s=60)


def starve_cupti_of_buffers():
    device_buffer_size, device_buffer_pool_limit, device_buffers_at_first = 0, 2, 6
    for attribute, value in (
        (device_buffers_at_first, 1),
        (device_buffer_pool_limit, 1),
        (device_buffer_size, 2048),
    ):
        number, size = ctypes.c_size_t(value), ctypes.c_size_t(ctypes.sizeof(ctypes.c_size_t))
        loaded_cupti().cuptiActivitySetAttribute(
            attribute, ctypes.byref(size), ctypes.byref(number)
        )


def overflow_cuptis_buffers():
    assert_timing_works()
    kernelscope.detach()
    starve_cupti_of_buffers()
    for name, work in (
        ("launches", lambda: program.spins(10_000, 3000)),
        ("graph", program.capture(lambda at: [program.spin(10_000, 1, at) for _ in range(3000)])),
    ):
        try:
            times = sweep(work, cache_control="none")[TIME]
        except LostDataError as refusal:
            print(f"{name}: {refusal}")
        else:
            print(f"{name}: CUPTI kept up")
            assert len(times) == 3000
            assert_spun(times.median(), 10_000)
            assert times.min() >= 10_000


def test_with_starved_buffers_no_record_goes_missing_unnoticed():
    assert_passes_alone(overflow_cuptis_buffers, timeout_s=60)
