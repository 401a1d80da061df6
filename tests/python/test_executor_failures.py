"""Sweeps whose executor loses a worker, or breaks."""

import os
import signal

import pandas as pd
import pytest

from kernelscope.exceptions import ProfilerException
from sweeping import kernel, region, rows, varied_sweep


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
