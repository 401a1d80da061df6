"""Launches that share their passes must each be replayed from the memory that they found."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_uint64
from itertools import count
from pathlib import Path
from threading import Event

import pytest

import kernelscope
from gpu.kernels import KnownAnswers
from gpu.measuring import INSTRUCTIONS, MIB, TIME, samples_of, sweep

LOADS = "smsp__sass_inst_executed_op_global_ld.sum"
METRICS = [TIME, INSTRUCTIONS, LOADS]
RUNS = 6


@pytest.fixture(scope="module")
def program():
    return KnownAnswers(Path(__file__).with_name("batches.cu"))


def write(program, address, value):
    program.call("cuMemcpy", c_uint64(address), byref(value), c_size_t(len(bytes(value))))


def address_of(program, name):
    address = c_uint64()
    program.call("cuModuleGetGlobal_v2", byref(address), None, program.module, name.encode())
    return address.value


def states_found(work, before=lambda: None, runs=RUNS):
    """Each launch's state, less the first's. The counters' passes differ, but must agree."""
    samples = samples_of(work, before, runs=runs, metrics=METRICS)
    assert (samples.groupby(LOADS)[INSTRUCTIONS].nunique() == 1).all()
    return (samples[LOADS] - samples[LOADS].iloc[0]).tolist()


def test_more_launches_than_a_batch_holds(program):
    with program.zeros(4) as state:
        assert states_found(lambda: program.launch("advance", state), runs=70) == list(range(70))
        assert program.int_at(state) == 70


def test_state_behind_a_pointer_in_device_memory(program):
    with program.zeros(8) as holder, program.zeros(5 * MIB + 12) as data:
        state = data + 5 * MIB + 8
        write(program, holder, c_uint64(state))
        assert states_found(lambda: program.launch("advance_indirectly", holder)) == [*range(RUNS)]
        assert program.int_at(state) == RUNS


def test_state_that_the_program_resets_before_each_launch(program):
    with program.zeros(4) as state:
        found = states_found(
            lambda: program.launch("advance", state), lambda: write(program, state, c_int(5))
        )
        assert found == [0] * RUNS
        assert program.int_at(state) == 6


def test_state_in_a_modules_variable(program):
    with program.zeros(4) as data:
        assert states_found(lambda: program.launch("advance_variable", data)) == [*range(RUNS)]
    assert program.int_at(address_of(program, "in_a_variable")) == RUNS


def test_a_first_launch_is_undone_if_its_kernel_turns_out_to_allocate(program):
    def work():
        for name in ("advance", "advance_through_the_heap"):
            program.launch(name, state)

    with program.zeros(4) as state:
        work()  # a context's first call of malloc makes its heap
        assert (samples_of(work, runs=3, metrics=METRICS)[LOADS] > 0).all()
        assert program.int_at(state) == 2 * (1 + 3)


def test_a_constant_that_changes_between_launches(program):
    values, constant = count(0, 10), address_of(program, "in_a_constant")
    with program.zeros(4) as data:
        found = states_found(
            lambda: program.launch("follow_constant", data),
            lambda: write(program, constant, c_int(next(values))),
        )
    assert found == [10 * run for run in range(RUNS)]


@pytest.mark.parametrize(
    "allocator",
    [("cuMemAllocHost_v2",), ("cuMemAllocAsync", None)],
    ids=["pinned", "pooled"],
)
def test_state_in_other_kinds_of_memory(program, allocator):
    free = "cuMemFreeHost" if "Host" in allocator[0] else "cuMemFree_v2"
    with program.zeros(4, *allocator, free=free) as state:
        assert states_found(lambda: program.launch("advance", state)) == [*range(RUNS)]
        assert program.int_at(state) == RUNS


def test_memory_that_each_run_allocates_and_frees(program):
    def body():
        with program.zeros(MIB) as state:
            for name in "ab":
                with kernelscope.annotate(name):
                    program.launch("advance", state)
            assert program.int_at(state) == 2

    loads = sweep(body, runs=3, metrics=METRICS).samples()[LOADS]
    assert (loads - loads.iloc[0]).tolist() == [0, 1] * 3


def test_another_threads_copies_never_meet_rewound_memory(program):
    has_ended = Event()

    def watch(state):
        program.call("cuCtxSetCurrent", program.context)
        seen = [0]
        while not has_ended.wait(0.001):
            seen.append(program.int_at(state))
        return seen

    with program.zeros(4) as state, ThreadPoolExecutor(1) as thread:
        seen = thread.submit(watch, state)
        try:
            assert states_found(lambda: program.launch("advance", state), runs=20) == [*range(20)]
        finally:
            has_ended.set()
        assert seen.result() == sorted(seen.result())


@pytest.mark.parametrize(
    ("metrics", "mode"), [([INSTRUCTIONS], "kernel"), (METRICS, "kernel"), (METRICS, "function")]
)
def test_an_unmeasured_graph_between_the_launches(program, metrics, mode):
    with program.zeros(8) as state:
        replay = program.capture(lambda stream: program.launch("advance", state + 4, stream=stream))

        def body():
            for value in (0, 64):
                replay()
                write(program, state, c_int(value))
                with kernelscope.annotate(str(value)):
                    program.launch("advance", state)

        counts = sweep(body, runs=2, metrics=metrics, replay_mode=mode).samples()[INSTRUCTIONS]
        program.synchronize()
    assert counts.tolist() == [counts.min(), counts.max()] * 2
    assert counts.max() >= counts.min() + 64


def test_a_sweep_that_must_fail_stops_counting_and_raises_as_a_timed_one(program):
    with program.zeros(4) as state:

        def body():
            with kernelscope.annotate("crowded"):
                for _ in range(500):
                    program.launch("advance", state)

        with pytest.raises(RuntimeError, match="More than one") as timed:
            sweep(body, runs=2)
        with pytest.raises(RuntimeError) as counted:
            sweep(body, runs=2, metrics=METRICS)
        assert program.int_at(state) == 2000
    assert str(counted.value) == str(timed.value)
    assert counted.value.profile.samples()[LOADS].notna().tolist() == [True] + [False] * 999
