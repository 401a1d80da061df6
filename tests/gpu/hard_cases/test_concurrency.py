"""Streams, threads, contexts, and launches that need their blocks or each other to run at once."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import kernelscope
from gpu.hard_cases import program
from gpu.hard_cases.support import (
    BLOCKS,
    TIME,
    assert_passed,
    assert_spun,
    assert_timing_works,
    run_alone,
    sweep,
)
from kernelscope.exceptions import BusyError, UnsupportedError


def test_a_side_stream_that_is_never_joined():
    def work():
        program.spin(300_000, stream=1)
        program.spin(20_000, blocks=2)

    result = kernelscope.bench(work)
    assert_spun(result.median_ns, 300_000)
    assert_spun(result.kernels[1].median_ns, 20_000)
    samples = sweep(work, runs=5)
    assert samples["Stream"].nunique() == 2
    assert_spun(samples[TIME][0::2].median(), 300_000)


def test_a_side_stream_starts_cold():
    cold, warm = (
        kernelscope.bench(lambda: program.walk(stream=1), cache_control=cache).median_ns
        for cache in ("region", "none")
    )
    print(f"a walk on a side stream: {cold:.0f} ns cold, {warm:.0f} ns warm")
    assert cold > 1.4 * warm


def test_setups_side_stream_ends_before_the_call_begins():
    result = kernelscope.bench(program.walk, setup=lambda: program.walk(stream=1))
    assert result.median_ns == pytest.approx(kernelscope.bench(program.walk).median_ns, rel=0.1)


@pytest.mark.parametrize("metric", [TIME, BLOCKS])
def test_launches_from_other_threads(metric):
    def launch_ten(blocks):
        for _ in range(10):
            program.spin(5000, blocks=blocks, stream=blocks)

    # One stream's eviction would slow the kernels of the others, which gives a warning.
    options = {
        "runs": 2,
        "metrics": [metric],
        "cache_control": "region" if metric == TIME else "all",
    }
    with ThreadPoolExecutor(3) as threads:
        samples = sweep(lambda: list(threads.map(launch_ten, [1, 2, 3])), **options)
    assert list(samples["Run"]) == [0] * 30 + [1] * 30
    if metric == BLOCKS:
        assert samples[BLOCKS].value_counts().to_dict() == {1: 20, 2: 20, 3: 20}
    else:
        assert_spun(samples[TIME].median(), 5000)


def test_evictions_beside_another_streams_kernel_are_warned_of():
    with pytest.warns(RuntimeWarning, match="evicted for another stream"):
        sweep(lambda: [program.spin(200_000, stream=stream) for stream in (1, 2)], runs=3)


def test_a_thread_that_keeps_launching_while_sessions_open_and_close():
    stop = threading.Event()

    def keep_launching():
        while not stop.wait(0.0002):
            program.spin(1000, blocks=2, stream=2)

    with ThreadPoolExecutor(1) as threads:
        launching = threads.submit(keep_launching)
        try:
            results = [
                kernelscope.bench(lambda: program.spin(50_000), max_runs=50) for _ in range(20)
            ]
        finally:
            stop.set()
        launching.result()
    for result in results:
        assert_spun(next(each for each in result.kernels if each.grid == "1").median_ns, 50_000)
        assert len(result.kernels) == 1 or any("other thread" in each for each in result.warnings)


def test_a_second_measurement_from_another_thread_is_refused():
    def work():
        program.spin(5000)
        with ThreadPoolExecutor(1) as threads, pytest.raises(BusyError, match="overlap"):
            threads.submit(kernelscope.bench, lambda: None).result()

    assert_spun(sweep(work, runs=3)[TIME].median(), 5000)


@pytest.mark.parametrize("metric", [TIME, BLOCKS])
@pytest.mark.parametrize("kind", ["cooperative", "clusters"])
def test_cooperative_and_cluster_launches(kind, metric):
    arguments = (50_000, 8) if kind == "cooperative" else (50_000, 8, 4)
    try:
        getattr(program, kind)(*arguments)
    except program.CudaError:
        pytest.skip(f"this GPU has no {kind} launches")
    value = sweep(lambda: getattr(program, kind)(*arguments), runs=5, metrics=[metric])[metric]
    if metric == BLOCKS:
        assert list(value) == [8] * 5
    else:
        assert_spun(value.median(), 50_000, kernels=3)  # the barrier takes time too


@contextmanager
def second_context():
    """Gives a function that launches a spin in a context of its own."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    program.synchronize()
    assert driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    driver.cuCtxPopCurrent_v2(None)

    def spin(ns, blocks):
        driver.cuCtxPushCurrent_v2(context)
        try:
            program.spin(ns, blocks)
        finally:
            driver.cuCtxPopCurrent_v2(None)

    try:
        yield spin
    finally:
        assert driver.cuCtxDestroy_v2(context) == 0


def time_two_contexts():
    with second_context() as spin_there:
        result = kernelscope.bench(lambda: [program.spin(10_000), spin_there(30_000, 2)])
    here, there = sorted(result.kernels, key=lambda kernel: kernel.grid)
    assert_spun(here.median_ns, 10_000)
    assert_spun(there.median_ns, 30_000)


def count_in_two_contexts():
    with second_context() as spin_there:
        try:
            samples = sweep(lambda: [program.spin(1000), spin_there(1000, 2)], metrics=[BLOCKS])
        except UnsupportedError as refusal:
            print(refusal)
            assert "context" in str(refusal)
        else:
            assert list(samples[BLOCKS]) == [1, 2]


def time_a_context_that_ends_in_the_region():
    def work():
        with second_context() as spin_there:
            spin_there(30_000, 2)

    times = sweep(work, runs=2)[TIME]
    assert len(times) == 2
    assert_spun(times.min(), 30_000, kernels=2)
    assert_timing_works()


def time_kernels_that_wait_for_each_other():
    assert kernelscope.bench(program.meeting, max_runs=1).kernels[0].per_call == 2
    assert program.missed_meetings() == 0
    for cache_control in ("all", "region", "none"):
        assert len(sweep(program.meeting, runs=2, cache_control=cache_control)) == 4
        assert program.missed_meetings() == 0, cache_control


def count_kernels_that_wait_for_each_other():
    blocks = sweep(program.meeting, metrics=[BLOCKS], replay_mode="range")[BLOCKS]
    assert list(blocks) == [2]
    assert program.missed_meetings() == 0


STEPS = [
    time_two_contexts,
    count_in_two_contexts,
    time_a_context_that_ends_in_the_region,
    time_kernels_that_wait_for_each_other,
    count_kernels_that_wait_for_each_other,
]


@pytest.fixture(scope="module")
def process():
    return run_alone(*STEPS)


@pytest.mark.parametrize("step", STEPS)
def test_in_a_process_of_its_own(process, step):
    assert_passed(process, step)
