"""Sweeps that are spread over executors and GPUs."""

import importlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import types
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import doubles
from kernelscope._native.devices import current_device
from kernelscope.exceptions import NoGPUError, ProfilerException, UnknownMetricError
from kernelscope.workers.joining import Joiner
from processes import is_running, start, wait_until
from sweeping import TIME, kernel, region, rows, varied_sweep


def test_a_pool_gives_the_frames_of_a_local_sweep(pool):
    local, spread = varied_sweep(), varied_sweep(executor=pool)
    pd.testing.assert_frame_equal(spread.to_dataframe(), local.to_dataframe())
    pd.testing.assert_frame_equal(spread.raw_dataframe(), local.raw_dataframe())
    assert os.getpid() not in spread.tables["processes"]["pid"]


def test_all_devices_share_the_configs_and_each_config_stays_on_one(gpu, monkeypatch, tmp_path):
    gpu.set(devices=2)
    monkeypatch.setenv("FAKE_SETTINGS", "devices=2 odd_device=1")
    card = ("card", lambda: os.environ["CUDA_VISIBLE_DEVICES"], "once")

    @kernel(configs=range(1, 9), devices="all", info_collectors=[card])
    def body(n):
        (tmp_path / str(os.getpid())).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        region("a", n)
        region("b", n)

    frame = body().to_dataframe()
    assert frame["n"].tolist() == frame["AvgValue"].tolist() == [*range(1, 9)] * 2
    assert frame["card"].tolist() == frame["DeviceUUID"].tolist()
    assert set(frame.groupby("n")["DeviceUUID"].nunique()) == {1}
    assert frame.groupby("GPU")["Geomean"].nunique().tolist() == [1, 1]
    assert not any(is_running(path.name) for path in tmp_path.iterdir())


def test_a_lone_device_keeps_the_name_that_the_caller_has_for_it(gpu, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-a0")
    results = kernel(devices="all")(lambda: region(os.environ["CUDA_VISIBLE_DEVICES"], 5))()
    assert results.to_dataframe()["Annotation"].tolist() == ["MIG-a0"]


def test_a_device_that_does_not_exist_is_refused(gpu):
    with pytest.raises(ValueError, match="There is no CUDA device 1"):
        kernel(devices=[0, 1])(lambda: None)()


def test_a_config_that_ruins_its_process_is_a_failed_row(pool):
    @kernel(configs=range(1, 9), executor=pool, derive_metric=lambda ns, n: (n / ns, "x"))
    def body(n):
        if n == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if n == 3:
            os._exit(4)
        region("a", n, faults=n == 5)
        region(f"only {n}", n)
        if n == 7:
            doubles.gpu.launch("unmeasured", faults=True)
            raise RuntimeError("CUDA error: an illegal memory access")

    with pytest.warns(RuntimeWarning, match=r"The config \(n=\d\) failed") as caught:
        frame = body().to_dataframe()
    assert len(caught) == 4
    timed = frame[(frame["Annotation"] == "a") & (frame["Metric"] == TIME)]
    assert rows(timed, "n", "NumRuns") == [(n, 1 - n % 2) for n in range(1, 9)]
    reasons = timed["FailureReason"].dropna().tolist()
    fragments = ["signal 9", "status 4", "A kernel faulted", "raised RuntimeError: CUDA error"]
    assert all(fragment in reason for fragment, reason in zip(fragments, reasons, strict=True))
    assert len(frame) == 2 * (8 + 4)
    assert frame["GPU"].notna().all()


@pytest.mark.filterwarnings("ignore:The config")
def test_crashes_and_resumed_gaps_inside_large_batches_keep_each_row_in_its_place(gpu, tmp_path):
    @kernel(devices="all", resume=tmp_path / "kept.jsonl")
    def body(n):
        region("a", n, faults=n in (100, 101, 250, 400))

    body(configs=[120, 121, 300])
    frame = body(configs=range(1, 401)).to_dataframe()
    assert frame["AvgValue"].fillna(frame["n"]).tolist() == list(range(1, 401))
    assert frame[frame["NumRuns"] == 0]["n"].tolist() == [100, 101, 250, 400]


@pytest.mark.filterwarnings("ignore:The config")
def test_a_sweep_whose_every_config_dies_names_its_rows_after_the_function(gpu):
    def body():
        os._exit(1)

    assert rows(kernel(devices="all")(body)().to_dataframe(), "Annotation") == [("body",)]


def test_an_exit_that_a_thread_would_hold_up_is_a_failed_row(gpu):
    @kernel(configs=[1, 2, 3], devices="all")
    def body(n):
        if n == 2:
            threading.Thread(target=time.sleep, args=[60]).start()
            sys.exit(4)
        region("a", n)

    with pytest.warns(RuntimeWarning, match=r"\(n=2\) failed.*raised SystemExit: 4"):
        assert body().to_dataframe()["NumRuns"].tolist() == [1, 0, 1]


def test_errors_and_warnings_come_home_and_the_pool_lives_on(pool):
    class Unpicklable(Exception):
        def __init__(self):
            super().__init__("no luck", threading.Lock())

    def raises(error):
        raise error()

    with pytest.raises(KeyError) as caught:
        kernel(executor=pool)(raises)(KeyError)
    assert "in raises\n    raise error()" in str(caught.value.__cause__)
    with pytest.raises(ProfilerException, match=r"A worker raised Unpicklable.*no luck"):
        kernel(executor=pool)(raises)(Unpicklable)
    with pytest.raises(UnknownMetricError):
        kernel(executor=pool, metrics=["bad"])(raises)(KeyError)
    with pytest.warns(RuntimeWarning, match="returned a value") as warned:
        kernel(executor=pool)(lambda n: region("a", n) or n)(configs=[1, 2, 3])
    assert len(warned) == 1


def test_what_cannot_travel_is_explained(gpu):
    lock = threading.Lock()
    with pytest.raises(ProfilerException, match="The function can't be sent to a worker"):
        kernel(devices="all")(lambda: lock)()
    with pytest.raises(ProfilerException, match=r"The config x=lock can't be sent"):
        kernel(devices="all")(lambda x: None)(lock)


def test_a_worker_without_a_gpu_says_so(gpu, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", doubles.WITHOUT_DRIVER["LD_LIBRARY_PATH"])
    with ThreadPoolExecutor(2) as threads, pytest.raises(NoGPUError):
        kernel(executor=threads)(lambda n: None)(configs=range(50))


@pytest.mark.parametrize("processes", [2, 3])
def test_idle_workers_on_the_gpu_are_no_cause_for_a_warning(gpu, monkeypatch, processes):
    monkeypatch.setenv("FAKE_SETTINGS", f"processes={processes}")
    code = "from kernelscope.workers.siblings import *; Siblings(sys.argv[1]); print(flush=True)"
    with start(code + "; time.sleep(60)", current_device().uuid) as sibling:
        sibling.stdout.readline()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = kernel(devices="all", runs=5)(lambda: region("a", 50_000_000))()
        sibling.kill()
    assert set(results.tables["conditions"]["other_processes"]) == {processes - 1}
    assert len(caught) == results.tables.row_count("warnings") == processes - 2
    assert results.to_dataframe()["NumRuns"].tolist() == [5]


def test_slow_configs_after_fast_ones_do_not_pile_up_in_a_batch(gpu, monkeypatch, tmp_path):
    monkeypatch.setattr("kernelscope.workers.supervisor._LONGEST_BATCH_S", 0)
    monkeypatch.setattr("kernelscope.workers.dispatch._BATCH_S", 1000)
    path = tmp_path / "kept.jsonl"

    @kernel(configs=range(1, 121), devices="all", resume=path)
    def body(n):
        print(n, file=(tmp_path / "measured").open("a"), flush=True)
        region("a", n)

    sizes = []
    add = Joiner.add
    monkeypatch.setattr(
        Joiner, "add", lambda to, one: (sizes.append(len(one.pieces)), add(to, one))
    )
    assert body().to_dataframe()["AvgValue"].tolist() == list(range(1, 121))
    assert sorted(map(int, (tmp_path / "measured").read_text().split())) == list(range(1, 121))
    assert set(sizes) == {1}


def test_a_script_runs_from_any_folder_and_its_cached_functions_travel(gpu, tmp_path):
    (tmp_path / "select.py").write_text("raise SystemExit('the wrong module')")
    script = tmp_path / "scripts/sweep.py"
    script.parent.mkdir()
    code = """
        import functools
        from sweeping import kernel, region

        calls = iter([1, 2])

        @functools.cache
        def inputs():
            return next(calls)

        @kernel(configs=[1, 2], devices="all")
        def body(n):
            region("a", 10 * n + inputs())

        print(*body().to_dataframe()["AvgValue"])
    """
    script.write_text(textwrap.dedent(code))
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "11.0 21.0\n", done.stderr


def test_configs_share_objects_and_globals_with_the_function(gpu):
    code = """
        import numpy as np
        from sweeping import kernel, region

        def naive(): return 0
        def tiled(): return 0
        def reads_size(): return size

        size, costs, data = 0, {naive: 100, tiled: 200}, np.zeros(9)

        @kernel(configs=[(naive, data), (tiled, data.copy()), (reads_size, None)], devices="all")
        def body(variant, x):
            global size
            size = 300
            region("a", costs.get(variant, 0) + variant() + 10 * (variant is tiled) + (x is data))

        print(*body().to_dataframe()["AvgValue"])
    """
    finished = doubles.run(code)
    assert finished.stdout == "101.0 210.0 300.0\n", finished.stderr


def test_a_module_of_a_class_of_its_own_is_imported(gpu, monkeypatch, tmp_path):
    code = """
        import sys, types

        class Settings(types.ModuleType):
            size = property(lambda _: 5)

        sys.modules[__name__] = Settings(__name__)
    """
    (tmp_path / "odd_settings.py").write_text(textwrap.dedent(code))
    monkeypatch.syspath_prepend(tmp_path)
    settings = importlib.import_module("odd_settings")
    results = kernel(devices="all")(lambda: region("a", settings.size))()
    assert results.to_dataframe()["AvgValue"].tolist() == [5]


def test_what_a_worker_cannot_load_is_explained(gpu, monkeypatch):
    module = types.ModuleType("only_here")
    monkeypatch.setitem(sys.modules, "only_here", module)
    with pytest.raises(ProfilerException, match=r"can't be loaded by a worker .*only_here"):
        kernel(devices="all")(lambda: module)()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_child_does_not_outlive_its_sweep(gpu, how):
    code = """
        @kernel(configs=range(5), devices="all")
        def body(n):
            print(os.getpid(), flush=True)
            time.sleep(60)
        body()
    """
    with start(code) as sweep:
        child = int(sweep.stdout.readline())
        sweep.send_signal(how)
        assert sweep.wait(30) == -how
        wait_until(lambda: not is_running(child))
        assert sweep.stdout.read() == ""


def test_triton_kernels_travel_from_a_notebook(gpu):
    pytest.importorskip("triton")
    cell = """
        import triton
        from sweeping import kernel, region

        @triton.jit
        def twice(x):
            return 2 * x

        @triton.autotune([triton.Config({})], key=[], do_bench=print)
        @triton.jit(do_not_specialize=["n"])
        def scale(x, n):
            twice(x)

        @kernel(devices="all")
        def body():
            assert scale.fn.do_not_specialize == ["n"]
            region(scale.fn.fn.__globals__["twice"].src.split()[-3], 5)

        print(*body().to_dataframe()["Annotation"])
    """
    code = """
        import linecache, sys
        linecache.cache["<cell>"] = (0, None, sys.argv[1].splitlines(True), "<cell>")
        exec(compile(sys.argv[1], "<cell>", "exec"))
    """
    finished = doubles.run(code, textwrap.dedent(cell))
    assert finished.stdout == "2\n", finished.stderr
