"""Annotations, and what becomes of the kernels inside them."""

import functools
import itertools
import operator
import os
import threading
import types

import pandas as pd
import pytest
from nsight.exceptions import CoolingTimeoutError, ProfilerException

import doubles
import nsight
from kernelscope.annotation import is_measuring
from sweeping import GRID, TIME, kernel, region, rows


def test_only_kernels_inside_an_annotation_count_from_any_thread(gpu):
    @kernel
    def body():
        gpu.launch("before", 1)
        with nsight.annotate("a"):
            gpu.copy(64)
            gpu.memset(64)
            thread = threading.Thread(target=gpu.launch, args=("_ZN2at5scaleIfEEvPT_", 70))
            thread.start()
            thread.join()
        gpu.launch("after", 1)

    assert rows(body().to_dataframe(), "Kernel", "AvgValue") == [("scale", 70)]


def test_annotate_decorates_and_outside_a_sweep_only_marks(gpu):
    @nsight.annotate("a")
    def step(n):
        gpu.launch("k", n)
        return n

    assert [step(1), step(2), step.__name__] == [1, 2, "step"]
    assert gpu.calls("cuptiSubscribe") == 0
    assert kernel(lambda: step(9) and None)().to_dataframe()["AvgValue"].tolist() == [9]


def test_a_refused_entry_leaves_the_outer_region_intact(gpu):
    def body():
        with nsight.annotate("outer"):
            with pytest.raises(ValueError, match="Nested annotations are not supported"):
                region("inner", 1)
            gpu.launch("k", 30)
        region("inner", 40)

    body()
    frame = kernel(body)().to_dataframe()
    assert rows(frame, "Annotation", "AvgValue") == [("outer", 30), ("inner", 40)]


def test_a_name_is_used_once_a_run(gpu):
    @kernel(runs=2)
    def body():
        region("a", 5)
        with pytest.raises(ValueError, match="Annotation name 'a' has already been used"):
            region("a", 6)

    assert rows(body().to_dataframe(), "AvgValue", "NumRuns") == [(5, 2)]


def test_annotate_without_a_name_is_explained():
    with pytest.raises(TypeError, match="must be a string"):
        nsight.annotate(lambda: None)


def test_a_region_left_by_a_caught_exception_is_measured(gpu):
    @kernel
    def body():
        with nsight.analyze.ignore_failures(), nsight.annotate("a"):
            gpu.launch("k", 12)
            raise KeyError

    assert body().to_dataframe()["AvgValue"].tolist() == [12]


def failing_for_two(n):
    with nsight.annotate("a", ignore_failures=True):
        doubles.gpu.launch("k", n)
        if n == 2:
            raise MemoryError("too big")


def test_an_ignored_failure_is_a_row_without_a_value(gpu):
    body = kernel(metrics=[TIME, GRID], derive_metric=lambda ns, grid, n: {"n2": (int(ns), "x")})
    with pytest.warns(RuntimeWarning, match="'a' failed.*MemoryError: too big") as caught:
        frame = body(failing_for_two)(configs=[1, 2]).to_dataframe()
    assert caught[0].filename == __file__
    failed = frame[frame["n"] == 2]
    assert rows(failed, "Metric", "NumRuns", "Kernel", "FailureReason") == [
        (metric, 0, "dummy_kernel_failure", "MemoryError: too big") for metric in (TIME, GRID, "n2")
    ]
    assert failed["AvgValue"].isna().all()
    assert frame[frame["n"] == 1]["AvgValue"].tolist() == [1, 1, 1]


@pytest.mark.filterwarnings("ignore:The annotation")
def test_a_sweep_whose_every_region_failed_still_has_its_rows(gpu):
    body = kernel(derive_metric=lambda ns, n: {"rate": (n / ns, "1/ns")})(failing_for_two)
    assert rows(body(2).to_dataframe(), "Metric", "NumRuns") == [(TIME, 0), ("rate", 0)]


@pytest.mark.filterwarnings("ignore:The annotation")
def test_one_failed_run_costs_only_its_own_sample(gpu):
    sizes = iter([2, 10, 30])
    frame = kernel(runs=3)(lambda: failing_for_two(next(sizes)))().to_dataframe()
    assert rows(frame, "AvgValue", "NumRuns", "Kernel") == [(20, 2, "k")]


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, ZeroDivisionError])
def test_after_an_error_or_ctrl_c_the_next_sweep_works(gpu, error):
    @kernel
    def body():
        with nsight.annotate("a", ignore_failures=not issubclass(error, Exception)):
            gpu.launch("k", 5)
            raise error

    with pytest.raises(error):
        body()
    assert kernel(lambda: region("a", 8))().to_dataframe()["AvgValue"].tolist() == [8]


def test_a_region_that_is_left_open_is_an_error(gpu):
    with pytest.raises(ProfilerException, match="'a' was still open"):
        kernel(lambda: nsight.annotate("a").__enter__())()


@pytest.mark.parametrize("where", ["body", "collector"])
def test_a_sweep_inside_a_sweep_is_refused_rather_than_stuck(gpu, where):
    def start_another():
        with pytest.raises(ProfilerException, match="one after the other"):
            kernel(lambda: region("b", 1))()
        return "refused"

    def body():
        assert where != "body" or start_another()
        region("a", 3)

    collectors = [("inner", start_another, "run")] if where == "collector" else []
    frame = kernel(info_collectors=collectors)(body)().to_dataframe()
    assert frame["AvgValue"].tolist() == [3]
    assert where == "body" or frame["inner"].tolist() == ["refused"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_annotates_without_measuring(gpu):
    @kernel
    def body():
        if (child := os.fork()) == 0:
            try:
                with nsight.annotate("child"):
                    os._exit(int(is_measuring()))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        region("a", 4)

    assert body().to_dataframe()["Annotation"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("counts", "fragment"),
    [
        ([(2, 1), (2, 1)], r"More than one \(total=2\) kernel is launched within the a annotation"),
        ([(1, 1), (3, 1)], "Expect same number of kernels per run"),
        ([(2, 1), (2, 2)], "Expect same number of kernels per run"),
        ([(0, 0)], "No kernel was launched in any annotation"),
    ],
)
def test_several_kernels_need_a_combiner(gpu, counts, fragment):
    def body(first, second):
        region("a", *[5] * first)
        region("b", *[5] * second)

    with pytest.raises(RuntimeError, match=fragment):
        kernel(body)(configs=counts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("counts", [[1, 30, 1, 30], [30, 30]])
def test_replay_stops_once_several_kernels_make_it_useless(gpu, counts):
    def body(count):
        region("a", *[5] * count, adds=1)

    with pytest.raises(RuntimeError) as timed:
        kernel(body)(configs=counts)
    gpu.reset()
    with pytest.raises(RuntimeError) as counted:
        kernel(body, metrics="speed_of_light")(configs=counts)
    assert str(counted.value) == str(timed.value)
    replayed = counts.index(30) + 1
    assert gpu.history().count("save") == replayed + (replayed > 1), "a second has a trial too"
    assert gpu.get("memory") == len(counted.value.profile.samples()) == sum(counts)


@pytest.mark.filterwarnings("error:Some values")
@pytest.mark.filterwarnings("ignore:The annotation")
def test_replay_goes_on_after_a_failed_region_or_launch(gpu):
    @kernel(configs=[True, False], metrics="speed_of_light")
    def body(fails):
        with nsight.annotate("a", ignore_failures=True):
            assert gpu.launch("too_large", block=2048) != 0
            gpu.launch("first", 5)
            assert gpu.launch("too_large", block=2048) != 0
            if fails:
                gpu.launch("second", 7)
                raise RuntimeError("no room")
        region("b", 9)

    frame = body().to_dataframe().dropna(subset="AvgValue")
    times = rows(frame[frame["Metric"] == TIME], "Annotation", "fails", "AvgValue")
    assert times == [("a", False, 5), ("b", True, 9), ("b", False, 9)]


def test_a_resumable_sweep_keeps_counting_for_a_later_combiner(gpu, tmp_path):
    def body():
        region("a", 5, 7)

    options = {"metrics": "speed_of_light", "resume": tmp_path / "sweep"}
    with pytest.raises(RuntimeError, match="More than one"):
        kernel(body, **options)()
    assert kernel(body, combine_kernel_metrics=max, **options)().to_dataframe()["AvgValue"][0] == 7


def test_a_function_without_annotations_is_an_error(gpu):
    with pytest.raises(RuntimeError, match="No kernel was launched in any annotation"):
        kernel(lambda: gpu.launch() or None)()


@pytest.mark.parametrize(
    ("combine", "times", "grids"),
    [
        (operator.add, [10, 90], [2, 6]),
        (max, [10, 40], [2, 2]),
        (functools.partial(lambda sign, x, y: x + sign * y, -1), [10, -50], [2, -2]),
    ],
)
def test_each_region_folds_its_own_kernels_from_the_left(gpu, combine, times, grids):
    @kernel(
        configs=[((10,),), ((20, 30, 40),)], metrics=[TIME, GRID], combine_kernel_metrics=combine
    )
    def body(durations):
        region("a", *durations, grid=2)

    results = body()
    frame = results.to_dataframe()
    assert rows(frame[frame["Metric"] == TIME], "AvgValue", "Kernel") == [
        (times[0], "k0"),
        (times[1], "k0|k1|k2"),
    ]
    assert frame[frame["Metric"] == GRID]["AvgValue"].tolist() == grids
    assert results.samples()[TIME].tolist() == [10, 20, 30, 40]


def test_a_combiner_must_give_a_number(gpu):
    with pytest.raises(ProfilerException, match="must return a number"):
        kernel(combine_kernel_metrics=lambda x, y: None)(lambda: region("a", 1, 2))()


def test_range_mode_measures_a_region_whole(gpu):
    frame = kernel(replay_mode="range")(lambda: region("a", 1000, 2000))().to_dataframe()
    assert frame["Kernel"].tolist() == ["range"]
    assert frame["AvgValue"][0] >= 3000


def test_ignored_kernels_are_left_out(gpu):
    frame = kernel(ignore_kernel_list=["k0", "k"])(lambda: region("a", 5, 6))().to_dataframe()
    assert rows(frame, "Kernel", "AvgValue") == [("k1", 6)]


def test_an_annotation_has_rows_only_for_the_configs_that_enter_it(gpu):
    @kernel(configs=[1, 2, 3])
    def body(n):
        region("always", n)
        if n == 2:
            region("sometimes", 50)

    assert rows(body().to_dataframe(), "Annotation", "n")[3:] == [("sometimes", 2)]


def test_an_annotation_without_a_kernel_is_a_nan_row_and_a_warning(gpu):
    with pytest.warns(RuntimeWarning, match="No kernel was launched in the 'idle' annotation"):
        frame = kernel(lambda: region("a", 5) or region("idle"))().to_dataframe()
    assert rows(frame, "Annotation", "NumRuns") == [("a", 1), ("idle", 0)]
    assert pd.isna(frame["AvgValue"][1])


def test_a_return_value_is_one_warning(gpu):
    with pytest.warns(RuntimeWarning, match="returned a value") as caught:
        kernel(runs=3)(lambda: region("a", 5) or 0)()
    assert len(caught) == 1


def test_warm_up_runs_are_neither_measured_nor_collected(gpu):
    durations, states, collected = itertools.count(1), [], []

    @kernel(warmup=2, runs=2, info_collectors=[("x", lambda: collected.append(1), "run")])
    def body():
        with nsight.annotate("a"):
            states.append(is_measuring())
            gpu.launch("k", next(durations))

    assert body().samples()[TIME].tolist() == [3, 4]
    assert (states, collected) == ([False, False, True, True], [1, 1])


@pytest.fixture
def clock(monkeypatch):
    """The clock of runs="auto". It moves by a microsecond a look, and as a test moves it."""
    clock = types.SimpleNamespace(seconds=0)

    def monotonic():
        clock.seconds += 1e-6
        return clock.seconds

    monkeypatch.setattr(
        "kernelscope.sweep.settling.time", types.SimpleNamespace(monotonic=monotonic)
    )
    return clock


@pytest.mark.filterwarnings("error:runs=")
def test_automatic_runs_go_on_until_each_config_settles(gpu, clock):
    @kernel(configs=[0, 40], runs="auto")
    def body(noise):
        region("steady", 20_000)
        region("noisy", 20_000 + noise * (next(steps) * 7 % 41 - 20))

    steps = itertools.count()
    frame = body().to_dataframe().set_index(["Annotation", "noise"])
    assert frame["NumRuns"]["steady", 0] == frame["NumRuns"]["noisy", 0] == 8
    assert frame["NumRuns"]["noisy", 40] > 30


@pytest.mark.filterwarnings("error:runs=")
def test_a_first_run_that_compiles_does_not_spend_the_budget(gpu, clock):
    @kernel(configs=[1, 2], runs="auto")
    def body(size):
        clock.seconds += 0.01 if size in compiled else 5
        compiled.add(size)
        region("a", 20_000)

    compiled = set()
    assert body().to_dataframe()["NumRuns"].tolist() == [8, 8]


@pytest.mark.filterwarnings("error:runs=")
@pytest.mark.parametrize("replay_mode", ["function", "range"])
def test_automatic_runs_repeat_each_batch_for_every_pass(gpu, clock, replay_mode):
    metrics = [TIME, "smsp__sass_inst_executed_op_shared_ld.sum"]

    @kernel(configs=[20_000, 30_000], runs="auto", metrics=metrics, replay_mode=replay_mode)
    def body(ns):
        calls.append(ns)
        region("a", ns)

    calls = []
    results = body()
    passes = int(results.tables.setting("passes"))
    assert results.samples()[TIME].tolist() == [20_000] * 8 + [30_000] * 8
    assert passes > 1 and calls == [20_000] * 8 * passes + [30_000] * 8 * passes


@pytest.mark.parametrize(("seconds_a_run", "runs", "unsettled"), [(2, 3, "ab"), (0.08, 13, "b")])
def test_automatic_runs_stop_and_warn_when_the_time_is_spent(
    gpu, clock, seconds_a_run, runs, unsettled
):
    @kernel(configs=[1, 2], runs="auto")
    def body(_):
        clock.seconds += seconds_a_run
        region("a", 20_000)
        region("b", next(noisy))

    noisy = itertools.cycle([10_000, 20_000, 30_000])
    with pytest.warns(RuntimeWarning, match="reached its limit") as caught:
        assert set(body().to_dataframe()["NumRuns"]) == {runs}
    messages = [str(one.message) for one in caught if "reached its limit" in str(one.message)]
    assert [message.split("'")[3] for message in messages] == list(unsettled)


@pytest.mark.parametrize(
    ("tool", "given", "evictions"),
    [
        (None, None, 2),
        (nsight.Tool.NCU, None, 2),
        (nsight.Tool.CUPTI, None, 0),
        (nsight.Tool.CUPTI, "all", 2),
        (None, "none", 0),
        (None, "region", 1),
    ],
)
def test_the_cache_policy_follows_the_tool_unless_it_is_given(gpu, tool, given, evictions):
    body = kernel(cache_control=given, combine_kernel_metrics=max)(lambda: region("a", 5, 6))
    try:
        if tool:
            nsight.activate(tool)
        assert nsight.get_active_tool() is tool
        body()
    finally:
        nsight.deactivate()
    assert gpu.history().count("kernelscope_evict") == evictions


def test_the_thermal_controller_waits_and_times_out(gpu):
    gpu.set(margin=5)
    controller = nsight.thermovision.ThermalController("manual", thermal_timeout=0)
    assert controller.init()
    with pytest.raises(CoolingTimeoutError):
        controller.throttle_guard()
    gpu.set(margin=30)
    controller.throttle_guard()
    assert not nsight.thermovision.ThermalController("off").init()


def test_thermal_control_false_turns_the_guard_off(gpu):
    gpu.set(margin=1)
    body = kernel(thermal_control=False, thermal_timeout=0, runs=3)(lambda: region("a", 5))
    assert body().to_dataframe()["NumRuns"][0] == 3
