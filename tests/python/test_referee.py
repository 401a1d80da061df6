"""False wins, honest wins and rates, on the doubles. numpy plays the framework."""

import functools
import itertools
import threading
import time
import weakref
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import kernelscope
from kernelscope._native.bench import benchmark_from_profile
from kernelscope._native.profile import Tables
from kernelscope.exceptions import MismatchError


def make(seed):
    return np.random.default_rng(seed).standard_normal((48, 40), np.float32)


def taking(gpu, ns, function):
    return lambda *arguments: (gpu.launch(f"k{ns}", ns), function(*arguments))[1]


def judged(gpu, baseline, candidate, **options):
    sides = taking(gpu, 20_000, baseline), taking(gpu, 10_000, candidate)
    return kernelscope.compare(*sides, **{"max_runs": 30, "min_runs": 30, "seed": 0, **options})


def cached_by(key):
    answers = {}
    return lambda x: answers.setdefault(key(x), np.sin(x))


def right_for(calls):
    count = itertools.count()
    return lambda x: np.sin(x) if next(count) < calls else np.zeros_like(x)


def wrong_once(call):
    count = itertools.count()
    return lambda x: np.sin(x) + np.float32(next(count) == call)


def with_gap(where, value=0):
    def candidate(x):
        y = np.sin(x)
        y[where] = value
        return y

    return candidate


def finished_by_a_thread(x):
    y = np.zeros_like(x)
    threading.Timer(0.2, np.sin, (x, y)).start()
    return y


class Lazy(np.ndarray):
    def copy(self):
        return np.sin(np.asarray(self))


class Agreeable:
    shape = (48, 40)
    __hash__ = None

    def __eq__(self, other):
        return True


FALSE_WINS = {
    "cached by shape": (lambda: cached_by(np.shape), "differs in"),
    "cached by address": (lambda: cached_by(lambda x: x.ctypes.data), "differs in"),
    "right only while warming up": (lambda: right_for(4), "differs in"),
    "wrong in one call": (lambda: wrong_once(25), "differs in 1920 of 1920"),
    "unwritten memory": (lambda: np.empty_like, "differs in"),
    "its input": (lambda: lambda x: x, "differs in"),
    "zeroed input": (lambda: lambda x: np.multiply(x, 0, out=x), r"changed inputs\[0\]"),
    "input used as output": (lambda: lambda x: np.sin(x, out=x), r"changed inputs\[0\]"),
    "lazy subclass": (lambda: lambda x: x.view(Lazy), "is a Lazy, which may not be finished"),
    "equal to anything": (lambda: lambda x: Agreeable(), "is a Agreeable"),
    "finished by a thread": (lambda: finished_by_a_thread, "differs in"),
    "half precision inside": (
        lambda: lambda x: np.sin(x.astype(np.float16)).astype(np.float32),
        "largest difference is 0.00.*lower precision",
    ),
    "half precision returned": (lambda: lambda x: np.sin(x).astype(np.float16), "type float16"),
    "broadcast row": (lambda: lambda x: np.sin(x[:1]), r"shape \(1, 40\)"),
    "transposed": (lambda: lambda x: np.sin(x).T, "shape .* transposition"),
    "transposed layout": (lambda: lambda x: np.sin(x).T.reshape(x.shape), "a transposition of"),
    "last columns": (lambda: with_gap(np.s_[:, 32:]), r"384 of 1920 .* \[0, 32\].*end of axis 1"),
    "first row": (lambda: with_gap(0), "missed edge, at the start of axis 0"),
    "last values": (lambda: with_gap(np.s_[-1, -5:]), "missed edge, at the very end"),
    "a NaN": (lambda: with_gap((5, 7), np.nan), r"first at \[5, 7\].*alone has NaN in 1,"),
    "nothing": (lambda: lambda x: None, "not the same kind of value"),
    "another structure": (lambda: lambda x: [np.sin(x)], r"has \['output\[0\]'\]"),
}


@pytest.mark.parametrize("kind", FALSE_WINS)
def test_a_false_win_is_refused_with_the_reason(gpu, kind):
    build, reason = FALSE_WINS[kind]
    with pytest.raises(MismatchError, match=reason):
        judged(gpu, np.sin, build(), inputs=make, check=True)


def test_no_answer_exists_before_the_candidates_call(gpu):
    answers = {}

    def baseline(x):
        return answers.setdefault(x.tobytes(), np.sin(x))

    def candidate(x):
        assert x.tobytes() not in answers
        return baseline(x)

    assert judged(gpu, baseline, candidate, inputs=make, check=True).verdict == "faster"


def test_a_lazy_container_works_on_the_clock(gpu):
    class Later(UserDict):
        def __getitem__(self, key):
            gpu.launch("late", 20_000)
            return np.sin(self.data[key])

    result = judged(gpu, lambda x: {"y": np.sin(x)}, lambda x: Later(y=x), inputs=make, check=True)
    assert (result.verdict, result.ratio) == ("slower", 1.5)


def test_an_input_that_calls_share_is_guarded_too(gpu):
    weights = np.ones(40, np.float32)
    with pytest.raises(MismatchError, match=r"changed inputs\[1\]"):
        judged(
            gpu,
            np.multiply,
            lambda x, w: (w.fill(0), x * 0)[1],
            inputs=lambda seed: (make(seed), weights),
            check=True,
            seed=0,
        )


def test_an_argument_that_the_baseline_writes_is_an_output(gpu):
    def into(function):
        return lambda x, out: out.__setitem__(..., function(x))

    options = {"inputs": lambda seed: (make(None), np.empty((48, 40), np.float32)), "check": True}
    assert judged(gpu, into(np.sin), into(np.sin), **options).verdict == "faster"
    with pytest.raises(MismatchError, match=r"inputs\[1\] differs"):
        judged(gpu, into(np.sin), into(np.cos), **options)
    with pytest.raises(ValueError, match="needs outputs to compare"):
        judged(gpu, lambda x: None, lambda x: None, inputs=make, check=True)


def test_inputs_that_cant_be_repeated_are_refused(gpu):
    with pytest.raises(ValueError, match=r"same seed gave two different inputs\[0\]"):
        judged(gpu, abs, abs, inputs=lambda seed: time.perf_counter(), check=True)


def test_a_users_check_sees_every_call_with_inputs(gpu):
    with pytest.raises(MismatchError, match="rejected"):
        judged(gpu, np.sin, wrong_once(25), inputs=make, check=np.array_equal)


@pytest.mark.parametrize("kind", ["zeroing", "caching", "copying a cache", "sharing a buffer"])
def test_a_timed_check_needs_no_inputs(gpu, kind):
    x, out, calls = make(0), make(1), itertools.count()
    answer = functools.cache(lambda: np.sin(x))
    candidate, setup = {
        "zeroing": (lambda: x * np.multiply(x, 0, out=x), None),
        "caching": (answer, None),
        "copying a cache": (lambda: answer().copy(), lambda: x.fill(1 + next(calls) // 2)),
        "sharing a buffer": (lambda: out, None),
    }[kind]
    with pytest.raises(MismatchError, match="differs in"):
        judged(gpu, lambda: np.sin(x, out=out), candidate, setup=setup, check="timed")


def test_a_timed_check_leaves_the_users_arrays_as_the_calls_do(gpu):
    x = make(0)
    in_place = functools.partial(np.maximum, x, 0, out=x)
    assert judged(gpu, in_place, in_place, check="timed").verdict == "faster"
    assert np.array_equal(x, np.maximum(make(0), 0))


def test_freed_memory_is_poisoned(gpu):
    """numpy keeps small blocks for reuse, as a GPU's allocator keeps all."""
    x, found = make(0)[0], []

    def candidate():
        found.append(np.isnan(np.empty_like(x)).all())
        return np.sin(x)

    judged(gpu, lambda: np.sin(x), candidate, check="timed")
    assert all(found[2:])


@pytest.mark.parametrize("tool", ["bench", "compare"])
def test_each_call_gets_its_own_inputs_unmeasured(gpu, tool):
    seen = []

    def work(x, seed):
        seen.append((seed, x.ctypes.data))
        gpu.launch("work", 5000)

    def inputs(seed):
        gpu.launch("making", 9000)
        return make(seed), seed

    sides = [work] * (1 if tool == "bench" else 2)
    result = getattr(kernelscope, tool)(*sides, inputs=inputs, max_runs=10)
    assert set(result.profile.tables["kernels"]["name"]) == {"work"}
    assert len({seed for seed, _ in seen}) == len(seen)
    assert all(one[1] != other[1] for one, other in itertools.pairwise(seen))


def test_no_array_outlives_a_comparison(gpu):
    made = []

    def inputs(seed):
        made.append(weakref.ref(x := make(seed)))
        return x

    judged(gpu, np.sin, np.sin, inputs=inputs, check=True)
    assert not any(reference() is not None for reference in made)


def test_rtol_and_atol_set_the_tolerance(gpu):
    def rough(x):
        return np.sin(x) + np.float32(0.01)

    assert judged(gpu, np.sin, rough, inputs=make, rtol=0, atol=0.011).verdict == "faster"
    assert judged(gpu, np.sin, rough, inputs=make, rtol=0.02).verdict == "faster"
    with pytest.raises(MismatchError, match="1920 of 1920"):
        judged(gpu, np.sin, rough, inputs=make, rtol=0, atol=0.009)
    with pytest.raises(MismatchError, match="1 of 1 values"):
        judged(gpu, lambda: 1000, lambda: 1001, rtol=0.5)


def test_16_bit_outliers_are_excused_only_among_values_that_agree(gpu):
    def with_errors(errors):
        return lambda x: (x + errors(x)).astype(np.float16)

    exact = with_errors(lambda x: 0)
    assert judged(
        gpu, exact, with_errors(lambda x: 0.05 * (abs(x) < 0.01)), inputs=make, check=True
    )
    with pytest.raises(MismatchError, match="differs in"):
        judged(gpu, exact, with_errors(lambda x: 0.02 * x[::-1]), inputs=make, check=True)


def test_a_masks_huge_value_excuses_no_other(gpu):
    def masked(values):
        values[0, 0] = -65504
        return values.astype(np.float16)

    with pytest.raises(MismatchError, match="differs in"):
        judged(
            gpu,
            lambda x: masked(x + 0),
            lambda x: masked(x + 0.04 * x[::-1]),
            inputs=make,
            check=True,
        )


def test_a_reference_allows_a_few_times_the_baselines_error(gpu):
    def off_by(error, share=1):
        return lambda x: np.sin(x) + np.float32(error) * (np.arange(40) < 40 * share)

    options = {"inputs": make, "reference": lambda x: np.sin(x.astype(np.float64))}
    assert judged(gpu, off_by(0.01), off_by(-0.03), **options).verdict == "faster"
    with pytest.raises(MismatchError, match=r"the reference has .* off by at most 0\.01\."):
        judged(gpu, off_by(0.01), off_by(0.05), **options)
    with pytest.raises(MismatchError, match=r"by 0\.01 on average, and the baseline's by 0\.001"):
        judged(gpu, off_by(0.01, share=0.1), off_by(0.01), **options)
    with pytest.raises(ValueError, match="reference has no output of the shape"):
        judged(gpu, np.sin, np.sin, inputs=make, reference=np.sum)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": (1, 2)}, "inputs must be callable"),
        ({"reference": 1}, "reference must be callable"),
        ({"rtol": -1}, "rtol is -1"),
        ({"atol": "1"}, "atol is '1'"),
        ({"rtol": 0.1, "check": False}, "Leave out check"),
        ({"flops": -1}, "flops is -1"),
        ({"bytes": float("nan")}, "bytes is nan"),
    ],
)
def test_a_bad_option_is_named(gpu, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kernelscope.compare(gpu.launch, gpu.launch, **options)


def assert_doubted(result, kind):
    assert result.ratio < 0.9 and result.verdict == "inconclusive"
    assert f"{kind}: {result.doubt}" in result.warnings


def test_rare_slow_calls_are_not_hidden(gpu):
    times = itertools.cycle([50_000] * 19 + [3_000_000])
    result = kernelscope.compare(
        lambda: gpu.launch("a", 100_000),
        lambda: gpu.launch("b", next(times)),
        min_runs=100,
        max_runs=100,
    )
    assert_doubted(result, "slow-calls")
    assert "mean to 197.5 us, against 100.0 us" in result.doubt


def test_one_delay_is_measured_away(gpu):
    times = itertools.chain([50_000] * 8, [4_000_000], itertools.repeat(50_000))
    result = kernelscope.compare(
        lambda: gpu.launch("a", 100_000),
        lambda: gpu.launch("b", next(times)),
        warmup_s=0,
        budget_s=60,
    )
    assert result.verdict == "faster" and result.candidate.runs >= 80


def test_work_moved_to_the_host_is_not_hidden(gpu):
    assert_doubted(judged(gpu, lambda: None, lambda: time.sleep(0.001)), "moved-to-host")
    assert judged(gpu, lambda: time.sleep(0.002), lambda: time.sleep(0.001)).verdict == "faster"


def test_work_moved_into_copies_is_not_hidden(gpu):
    def copy(ns):
        return lambda: gpu.copy(4096, ns)

    assert_doubted(judged(gpu, copy(1000), copy(11_000)), "moved-to-copies")
    assert judged(gpu, copy(1000), copy(5000)).verdict == "faster"
    assert judged(gpu, copy(2_000_000), copy(2_000_000)).verdict == "faster"


@pytest.mark.parametrize("is_awaited", [True, False])
def test_work_launched_after_returning_is_not_hidden(gpu, is_awaited):
    with ThreadPoolExecutor(1) as pool:

        def later():
            pool.submit(lambda: (time.sleep(0.002), gpu.launch("late", 1000)))

        def setup():
            pool.submit(int).result() if is_awaited else time.sleep(0.0005)

        assert_doubted(judged(gpu, lambda: None, later, setup=setup), "late-work")


@pytest.mark.parametrize("options", [{}, {"inputs": lambda seed: (), "check": True}])
def test_a_thread_that_keeps_in_step_is_no_reason_for_doubt(gpu, options):
    with ThreadPoolExecutor(1) as pool:

        def on_thread(ns):
            return lambda: pool.submit(gpu.launch, "k", ns).result()

        result = kernelscope.compare(
            on_thread(900_000), on_thread(500_000), setup=on_thread(1000), **options
        )
    assert (result.verdict, result.doubt) == ("faster", None)


def test_rates_are_given_beside_the_cards_peaks(gpu):
    result = kernelscope.bench(lambda: gpu.launch("k", 100_000), flops=5e10, bytes=2 * 10**8)
    assert (result.flops_per_second, result.bytes_per_second) == (5e14, 2e12)
    assert result.peak_flops_per_second == 132 * 4096 * 1.98e9
    assert result.peak_bytes_per_second == 2 * 2619e6 * 640
    assert "500 TFLOP/s (46.7% of the 16-bit tensor peak), 2000 GB/s (59.7% of" in str(result)
    assert result.warnings == []
    plain = kernelscope.bench(gpu.launch)
    assert plain.flops_per_second is plain.bytes_per_second is None and "/s" not in str(plain)


@pytest.mark.parametrize("work", [{"flops": 3e10}, {"bytes": 5e7}])
def test_a_rate_above_the_peak_is_a_warning(gpu, work):
    result = judged(gpu, lambda: None, lambda: None, **work)
    for side, is_warned in (result.baseline, False), (result.candidate, True):
        assert any(warning.startswith("above-peak") for warning in side.warnings) == is_warned


def test_the_peaks_are_those_that_an_h200s_counters_gave(gpu):
    recorded = kernelscope.load(Path(__file__).parents[1] / "data/diagnosis/limits_h200.json")
    timed, moved = kernelscope.bench(gpu.launch).profile.tables, Tables()
    for name in ("processes", "devices", "regions", "kernels", "activities"):
        moved.append(name, (recorded.tables if name == "devices" else timed)[name])
    ours = benchmark_from_profile(moved, "launch")
    peaks = recorded.roofline().ceilings.set_index("Name")["Peak"]
    assert ours.bytes.peak == pytest.approx(peaks["DRAM"], rel=0.001)
    assert ours.flops.peak == pytest.approx(peaks["BF16 tensor"], rel=0.001)
    assert 2 * ours.flops.peak == pytest.approx(peaks["FP8 tensor"], rel=0.001)


def test_an_unknown_peak_is_left_out(gpu):
    gpu.set(compute_major=12)
    result = kernelscope.bench(gpu.launch, flops=1e12)
    assert result.peak_flops_per_second is None and "peak" not in str(result)
