"""Sweeps whose executor loses a worker, or breaks."""

import os
import signal
from concurrent.futures import Executor, Future

import pandas as pd
import pytest

from kernelscope.exceptions import ProfilerException
from sweeping import kernel, region, rows, varied_sweep


class Unreliable(Executor):
    """Runs each task at once. `spoil` gets the task's number and future, and may end that first."""

    def __init__(self, spoil):
        self.spoil, self.tasks = spoil, 0

    def submit(self, function, *arguments):
        self.tasks += 1
        future = Future()
        self.spoil(self.tasks, future)
        if not future.done():
            future.set_result(function(*arguments))
        return future


def losing(*lost):
    return Unreliable(lambda task, future: task in lost and future.set_exception(TypeError("lost")))


@pytest.mark.parametrize("lost", [[1], [1, 2], [1, 2, 3], [4, 9, 12, 14, 15]])
def test_a_batch_that_is_not_delivered_is_sent_again(gpu, lost):
    spread = varied_sweep(executor=losing(*lost))
    pd.testing.assert_frame_equal(spread.to_dataframe(), varied_sweep().to_dataframe())


def test_a_batch_is_sent_three_times_at_most(gpu):
    executor = losing(*range(100))
    with pytest.raises(ProfilerException, match=r"The executor failed \(TypeError: lost"):
        kernel(executor=executor)(lambda: region("a", 5))()
    assert executor.tasks == 3


def test_a_cancelled_batch_is_not_sent_again(gpu):
    executor = Unreliable(lambda _, future: future.cancel())
    with pytest.raises(ProfilerException, match=r"The executor failed \(CancelledError"):
        kernel(executor=executor)(lambda: region("a", 5))()
    assert executor.tasks == 1


def test_an_executor_that_refuses_work_is_a_clear_error_and_what_finished_is_kept(gpu, tmp_path):
    def shut_down(task, _):
        if task > 5:
            raise RuntimeError("shut down")

    def body(n):
        print(n, file=(tmp_path / "measured").open("a"), flush=True)
        region("a", n)

    sweep = {"configs": range(1, 9), "resume": tmp_path / "kept.jsonl"}
    with pytest.raises(ProfilerException, match=r"The executor failed \(RuntimeError: shut down"):
        kernel(**sweep, executor=Unreliable(shut_down))(body)()
    assert kernel(**sweep)(body)().to_dataframe()["AvgValue"].tolist() == list(range(1, 9))
    assert (tmp_path / "measured").read_text().split() == list("12345678")


def test_a_worker_that_dies_is_a_clear_error(pool):
    with pytest.raises(ProfilerException, match=r"The executor failed \(BrokenProcessPool"):
        kernel(executor=pool)(lambda: os.kill(os.getppid(), signal.SIGKILL))()


@pytest.fixture
def client(gpu):
    distributed = pytest.importorskip("distributed")
    shape = {"n_workers": 4, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**shape, dashboard_address=None) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


def test_dask_gives_the_same_rows_and_loses_nothing_with_a_worker(client, tmp_path):
    spread = varied_sweep(executor=client.get_executor())
    pd.testing.assert_frame_equal(spread.to_dataframe(), varied_sweep().to_dataframe())

    repeats = kernel(configs=[7] * 8, executor=client)(lambda n: region("a", n))()
    assert len(set(repeats.samples()["StartNs"])) == 8

    @kernel(configs=range(1, 601), executor=client)
    def body(n):
        if n == 300 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getppid(), signal.SIGKILL)
        region("a", n)

    assert rows(body().to_dataframe(), "AvgValue", "NumRuns") == [(n, 1) for n in range(1, 601)]
    assert (tmp_path / "killed").exists()
